package ui

import (
	"cmp"
	"path"
	"slices"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
)

// Each function here makes one kind of row for listOf, and searches just the texts that the page draws of it.

// The most shares on a Pool's card, and the pods that a Claim's row shows unless the filter asks for more.
const (
	fewShares = 6
	fewPods   = 2
)

// poolRow is a Pool with only a few of its shares.
type poolRow struct {
	overview.Pool
	// MoreShares counts the other shares that match the filter, and HiddenShares those that do not.
	MoreShares   int `json:"moreShares"`
	HiddenShares int `json:"hiddenShares"`
}

func poolRowOf(p *overview.Pool, words filter) (poolRow, bool) {
	state := p.Reason
	if p.Healthy {
		state = atoll.ConditionReady
	}
	rest := words.missing(path.Join(p.Namespace, p.Name), state, p.Activity)
	shares := where(p.Shares, func(s *overview.Share) bool { return rest.matches(s.Member, s.Reason) })
	if len(shares) > fewShares {
		slices.SortStableFunc(shares, func(a, b overview.Share) int { return worseShare(&a, &b) })
	}
	row := poolRow{Pool: *p, MoreShares: max(0, len(shares)-fewShares), HiddenShares: len(p.Shares) - len(shares)}
	row.Shares = append([]overview.Share{}, shares[:len(shares)-row.MoreShares]...)
	return row, len(rest) == 0 || len(shares) > 0
}

// worseShare puts first the share that has lost more, then the one that is shorter, and then one with a reason.
func worseShare(a, b *overview.Share) int {
	return cmp.Or(cmp.Compare(b.Lost, a.Lost), cmp.Compare(b.Short, a.Short), cmp.Compare(min(1, len(b.Reason)), min(1, len(a.Reason))))
}

// shareRow is a share on the page of its Pool, or on that of its member. There it also names its Pool.
type shareRow struct {
	overview.Share
	Namespace string `json:"namespace,omitempty"`
	Pool      string `json:"pool,omitempty"`
}

func shareRowOf(s *shareRow, words filter) (shareRow, bool) {
	return *s, words.matches(cmp.Or(path.Join(s.Namespace, s.Pool), s.Member), s.Reason)
}

// memberRow is a member with its labels as the page writes them.
type memberRow struct {
	overview.Member
	Labels []string `json:"labels"`
}

func memberRowOf(m *overview.Member, words filter) (memberRow, bool) {
	row := memberRow{Member: *m, Labels: []string{}}
	for key, value := range m.Labels {
		if key != atoll.LabelMember {
			row.Labels = append(row.Labels, key+"="+value)
		}
	}
	slices.Sort(row.Labels)
	return row, words.missing(m.Name, string(m.Health), m.Use).matches(row.Labels...)
}

// podRow is a held pod, or a held replica that has no pod to show.
type podRow struct {
	Name    string `json:"name"`
	IP      string `json:"ip"`
	Member  string `json:"member"`
	Role    string `json:"role"`
	Replica string `json:"replica"`
}

func podsOf(c *overview.Claim) (pods []podRow) {
	for _, replica := range c.Replicas {
		if len(replica.Pods) == 0 {
			pods = append(pods, podRow{Name: replica.Name, Member: replica.Member, Replica: replica.Name})
		}
		for _, pod := range replica.Pods {
			pods = append(pods, podRow{Name: pod.Name, IP: pod.IP, Member: replica.Member, Role: pod.Role, Replica: replica.Name})
		}
	}
	return pods
}

func podRowOf(p *podRow, words filter) (podRow, bool) {
	return *p, words.matches(p.Name, p.IP, p.Member, p.Role, p.Replica)
}

// claimRow is a Claim with a few of its pods.
type claimRow struct {
	overview.Claim
	Pods     []podRow `json:"pods"`
	MorePods int      `json:"morePods"`
	Deleted  bool     `json:"deleted,omitempty"`
}

// claimRowOn makes rows that show the pods which the filter asks for, and next those on a member, if one is named.
func (s *snapshot) claimRowOn(member string) func(*overview.Claim, filter) (claimRow, bool) {
	return func(c *overview.Claim, words filter) (claimRow, bool) {
		name, pods := c.Namespace+"/"+c.Name, podsOf(c)
		row := claimRow{Claim: *c, Pods: []podRow{}, Deleted: s.deleted[name]}
		row.Replicas, row.Members = nil, nil
		rest := words.missing(name, path.Join(c.PoolNamespace, c.Pool), string(c.Phase), c.Reason, c.Message)
		take := func(wanted func(podRow) bool) {
			pods = slices.DeleteFunc(pods, func(pod podRow) bool {
				if !wanted(pod) {
					return false
				}
				row.Pods, rest = append(row.Pods, pod), rest.missing(pod.Name, pod.IP, pod.Member)
				return true
			})
		}
		take(func(pod podRow) bool { return len(rest.missing(pod.Name, pod.IP, pod.Member)) < len(rest) })
		take(func(pod podRow) bool { return len(row.Pods) < fewPods && pod.Member == member })
		take(func(podRow) bool { return len(row.Pods) < fewPods })
		row.MorePods = len(pods)
		return row, len(rest) == 0
	}
}

func teamRowOf(t *overview.Team, words filter) (overview.Team, bool) {
	return *t, words.matches(t.Namespace, path.Join(t.PoolNamespace, t.Pool))
}

func moveRowOf(m *overview.Move, words filter) (overview.Move, bool) {
	return *m, words.matches(path.Join(m.Namespace, m.Pool), m.From, m.To, m.Reason)
}
