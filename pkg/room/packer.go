package room

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/revision"
)

// Bounds on what is taken from a report. They keep every product and sum within an int64.
const (
	maxRuns        = 32
	maxRunNodes    = 1_000_000
	maxPodsPerNode = 1_000_000
)

// packer is the working memory of one estimate.
type packer struct {
	groups  []work.NodeGroup
	omitted []string
	// names are the resources that any pod asks for, in the order in which nodes and needs count them.
	names        []corev1.ResourceName
	nodes, trial nodes
	needs        []need
	amounts      []int64
}

var packers = sync.Pool{New: func() any { return &packer{} }}

// need is the pods of one shape in a replica.
type need struct {
	pods    int64
	amounts []int64
	// groups has a bit set for each node group that may run them.
	groups uint64
	// room is how many would fit if there were no others.
	room int64
}

func (p *packer) load(report *work.Report, promised []Demand, layout *revision.Layout) {
	p.groups, p.omitted = report.Groups[:min(len(report.Groups), work.MaxNodeGroups)], report.OmittedLabels
	p.names = p.names[:0]
	p.count(layout)
	for _, d := range promised {
		if d.Layout != nil {
			p.count(d.Layout)
		}
	}
	p.nodes = nodes{runs: p.nodes.runs[:0], free: p.nodes.free[:0]}
	for g := range p.groups {
		free := p.groups[g].Free
		for _, f := range free[:min(len(free), maxRuns)] {
			if f.Nodes <= 0 {
				continue
			}
			p.nodes.runs = append(p.nodes.runs, run{group: 1 << g, nodes: min(int64(f.Nodes), maxRunNodes)})
			for _, name := range p.names {
				p.nodes.free = append(p.nodes.free, max(f.Resources[name], 0))
			}
		}
	}
}

func (p *packer) count(layout *revision.Layout) {
	for i := range layout.Shapes {
		for _, r := range layout.Shapes[i].Requests {
			if !slices.Contains(p.names, r.Name) {
				p.names = append(p.names, r.Name)
			}
		}
	}
}

// want makes a layout's shapes the current needs.
func (p *packer) want(layout *revision.Layout) {
	width := len(p.names)
	p.needs = p.needs[:0]
	p.amounts = append(p.amounts[:0], make([]int64, width*len(layout.Shapes))...)
	for i := range layout.Shapes {
		shape := &layout.Shapes[i]
		n := need{pods: int64(shape.Pods), amounts: p.amounts[i*width:][:width]}
		for _, r := range shape.Requests {
			n.amounts[slices.Index(p.names, r.Name)] = r.Amount
		}
		for g := range p.groups {
			if MayRun(shape, &p.groups[g], p.omitted) {
				n.groups |= 1 << g
			}
		}
		p.needs = append(p.needs, n)
	}
}

// nodes is a member's free resources.
type nodes struct {
	runs []run
	// free has one row for each run: what each of its nodes has free.
	free []int64
}

// run is a number of identical nodes.
type run struct {
	group uint64
	nodes int64
}

func (s *nodes) copy(from *nodes) {
	s.runs, s.free = append(s.runs[:0], from.runs...), append(s.free[:0], from.free...)
}

func (s *nodes) row(i int, n *need) []int64 { return s.free[i*len(n.amounts):][:len(n.amounts)] }

// perNode returns how many pods fit on each node of a run.
func (s *nodes) perNode(i int, n *need) int64 {
	if s.runs[i].group&n.groups == 0 {
		return 0
	}
	pods := int64(maxPodsPerNode)
	for r, free := range s.row(i, n) {
		if n.amounts[r] > 0 {
			pods = min(pods, free/n.amounts[r])
		}
	}
	return pods
}

func (s *nodes) room(n *need) (pods int64) {
	for i := range s.runs {
		pods += s.perNode(i, n) * s.runs[i].nodes
	}
	return pods
}

// take fills nodes one after another, and reports whether all the pods fitted.
func (s *nodes) take(n *need, pods int64) bool {
	for i, runs := 0, len(s.runs); i < runs && pods > 0; i++ {
		each := s.perNode(i, n)
		if all := each * s.runs[i].nodes; all <= pods {
			s.deduct(i, n, each)
			pods -= all
			continue
		}
		s.split(i, n, pods/each, each)
		s.split(i, n, 1, pods%each)
		return true
	}
	return pods == 0
}

// split moves some nodes of a run into a new one, and puts pods on each of them.
func (s *nodes) split(i int, n *need, count, pods int64) {
	if count == 0 || pods == 0 {
		return
	}
	s.runs[i].nodes -= count
	s.runs = append(s.runs, run{group: s.runs[i].group, nodes: count})
	s.free = append(s.free, s.row(i, n)...)
	s.deduct(len(s.runs)-1, n, pods)
}

func (s *nodes) deduct(i int, n *need, pods int64) {
	row := s.row(i, n)
	for r := range row {
		row[r] -= pods * n.amounts[r]
	}
}
