// Package revision checks a Pool's templates, applies its overrides, and names the result by a hash that changes only
// when a pod would.
//
// It is not part of Atoll's Go API.
package revision

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// Set is a Pool's revisions, one for each combination of overrides. It is safe for concurrent use.
type Set struct {
	// stacked is the base with every override that applies on top of the earlier ones.
	base, stacked draft
	overrides     []override

	mu      sync.Mutex
	layouts map[string]outcome // by which overrides match
}

type outcome struct {
	layout *Layout
	err    error
}

type override struct {
	path     string
	selector labels.Selector
	role     atoll.RoleName
	patch    map[string]any
}

// Compile checks a Pool's templates and overrides. Its error names the field and the remedy.
func Compile(spec *atoll.PoolSpec) (*Set, error) {
	set, err := compile(spec)
	return set, brief(err)
}

func compile(spec *atoll.PoolSpec) (*Set, error) {
	roles, grouped := spec.Roles, len(spec.Roles) > 0
	if grouped == (spec.Template != nil) {
		return nil, faultf("spec.template", "set either template or roles")
	}
	if !grouped {
		roles = []atoll.Role{{Name: atoll.DefaultRole, Template: *spec.Template}}
	}
	volumes, err := withVolumes(nil, "spec", spec.VolumeClaimTemplates)
	if err != nil {
		return nil, err
	}
	base, err := newDraft("spec", grouped, roles, volumes)
	if err != nil {
		return nil, err
	}
	if base.gang = spec.Gang.DeepCopy(); spec.ClaimData != nil {
		base.dataPath = path.Clean(spec.ClaimData.MountPath)
	}
	set := &Set{base: base, layouts: map[string]outcome{}}
	stacked := base
	for i := range spec.Overrides {
		o, err := newOverride(fmt.Sprintf("spec.overrides[%d]", i), &spec.Overrides[i], roles)
		if err != nil {
			return nil, err
		}
		set.overrides = append(set.overrides, o)
		// A patch may build on earlier ones, so it is enough that it applies either after them or alone.
		if next, err := stacked.patched(o); err == nil {
			stacked = next
		} else if _, err := base.patched(o); err != nil {
			return nil, err
		}
	}
	set.stacked = stacked
	return set, nil
}

func newOverride(path string, in *atoll.Override, roles []atoll.Role) (o override, err error) {
	o = override{path: path + ".patch", selector: labels.Everything(), role: in.Role}
	if in.Selector != nil {
		if o.selector, err = selector(path+".selector", in.Selector); err != nil {
			return o, err
		}
	}
	if in.Role != "" && roleIndex(roles, in.Role) < 0 {
		return o, faultf(path+".role", "the Pool has no role %q: name one of its roles, or leave it out", in.Role)
	}
	o.patch, err = parseObject(o.path, in.Patch.Raw)
	return o, err
}

func selector(path string, in *metav1.LabelSelector) (labels.Selector, error) {
	// The conversion visits matchLabels in random order, so it could name a different mistake each time.
	if err := checkLabels(path+".matchLabels", in.MatchLabels); err != nil {
		return nil, err
	}
	s, err := metav1.LabelSelectorAsSelector(in)
	if err != nil {
		return nil, faultf(path, "correct the selector: %v", err)
	}
	return s, nil
}

// For returns the layout of a member with these labels. It fails if the overrides that match do not work together.
func (s *Set) For(memberLabels labels.Labels) (*Layout, error) {
	if memberLabels == nil {
		memberLabels = labels.Set(nil)
	}
	matches := make([]byte, 0, 64)
	for i := range s.overrides {
		var match byte
		if s.overrides[i].selector.Matches(memberLabels) {
			match = 1
		}
		matches = append(matches, match)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	out, ok := s.layouts[string(matches)]
	if !ok {
		out = s.build(matches)
		s.layouts[string(matches)] = out
	}
	return out.layout, out.err
}

func (s *Set) build(matches []byte) outcome {
	d := s.base
	for i, o := range s.overrides {
		if matches[i] == 0 {
			continue
		}
		var err error
		if d, err = d.patched(o); err != nil {
			return outcome{err: brief(err)}
		}
	}
	return outcome{layout: d.layout(d.revision())}
}

// Decode returns the layout of a stored revision, whose hash it takes as it is.
func Decode(r work.Revision) (*Layout, error) {
	d, err := newDraft("revision", r.Grouped, r.Roles, nil)
	if err != nil {
		return nil, brief(err)
	}
	d.dataPath, d.gang = r.DataPath, r.Gang
	return d.layout(*r.DeepCopy()), nil
}

func roleIndex(roles []atoll.Role, name atoll.RoleName) int {
	return slices.IndexFunc(roles, func(r atoll.Role) bool { return r.Name == name })
}

// maxErrorLength lets an error fit in a condition's message, with a few words around it.
const maxErrorLength = 900

// faultf reports a mistake in the field at path.
func faultf(path, format string, args ...any) error {
	return fmt.Errorf("%s: %s", path, fmt.Sprintf(format, args...))
}

// brief cuts the middle out of an error that quotes a long value, which keeps the field and the remedy.
func brief(err error) error {
	if err == nil {
		return nil
	}
	text := []rune(err.Error())
	if len(text) <= maxErrorLength {
		return err
	}
	return errors.New(string(text[:maxErrorLength/2]) + "..." + string(text[len(text)-maxErrorLength/2:]))
}
