package revision

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// maxTemplateBytes keeps a Share, which holds several revisions, within etcd's limit on an object.
const maxTemplateBytes = 128 << 10

// draft is a checked set of roles, ordered by name. It is never changed in place.
type draft struct {
	grouped  bool
	roles    []draftRole
	dataPath string
	gang     *atoll.Gang
}

type draftRole struct {
	name                             atoll.RoleName
	instances, minAvailable, workers int32
	startsAfter                      []atoll.RoleName
	// worker is entry itself, unless the role has workers that differ from it.
	entry, worker *template
	volumes       []volume
}

// newDraft checks some roles. Each gets the shared volumes besides its own.
func newDraft(root string, grouped bool, roles []atoll.Role, shared []volume) (draft, error) {
	d := draft{grouped: grouped}
	if err := checkRoles(root+".roles", grouped, roles); err != nil {
		return d, err
	}
	for i := range roles {
		in, path := &roles[i], root
		if grouped {
			path = fmt.Sprintf("%s.roles[%d]", root, i)
		}
		entry, err := parseTemplate(path+".template", in.Template.Raw, grouped)
		if err != nil {
			return d, err
		}
		worker := entry
		if in.WorkerTemplate != nil {
			if worker, err = parseTemplate(path+".workerTemplate", in.WorkerTemplate.Raw, grouped); err != nil {
				return d, err
			}
		}
		role := draftRole{
			name: in.Name, instances: in.GetInstances(), minAvailable: in.GetMinAvailable(), workers: in.Workers,
			startsAfter: slices.Compact(slices.Sorted(slices.Values(in.StartsAfter))),
		}
		if role.volumes, err = withVolumes(shared, path, in.VolumeClaimTemplates); err != nil {
			return d, err
		}
		role.setTemplates(entry, worker)
		d.roles = append(d.roles, role)
	}
	slices.SortFunc(d.roles, func(a, b draftRole) int { return cmp.Compare(a.name, b.name) })
	if grouped {
		return d, d.checkSize(root + ".roles")
	}
	return d, d.checkSize(root + ".template")
}

func (r *draftRole) setTemplates(entry, worker *template) {
	if r.workers == 0 || worker.digest == entry.digest {
		worker = entry
	}
	r.entry, r.worker = entry, worker
}

func checkRoles(path string, grouped bool, roles []atoll.Role) error {
	pods, hosts := int64(0), map[string]bool{}
	for i := range roles {
		r, at := &roles[i], fmt.Sprintf("%s[%d]", path, i)
		switch {
		case len(validation.IsDNS1123Label(string(r.Name))) > 0:
			return faultf(at+".name", "%q is not a DNS label: use at most 63 lower-case letters, digits and '-'", r.Name)
		case hosts[hostPrefix(r.Name)]:
			return faultf(at+".name", "%q gives the same hostnames as another role: rename it", r.Name)
		case r.GetInstances() < 1:
			return faultf(at+".instances", "must be at least 1")
		case r.Workers < 0:
			return faultf(at+".workers", "must not be negative")
		case r.GetMinAvailable() < 0 || r.GetMinAvailable() > r.GetInstances():
			return faultf(at+".minAvailable", "must be between 0 and instances")
		}
		hosts[hostPrefix(r.Name)] = true
		if pods += int64(r.GetInstances()) * (1 + int64(r.Workers)); pods > atoll.MaxReplicaPods {
			return faultf(path, "a replica may have at most %d pods: lower instances or workers", atoll.MaxReplicaPods)
		}
	}
	if pods == 0 || (!grouped && pods > 1) {
		return faultf(path, "a replica is one pod or a group of roles, and this is neither: apply the Pool again")
	}
	return checkStartOrder(path, roles)
}

func checkStartOrder(path string, roles []atoll.Role) error {
	cleared := make([]bool, len(roles))
	var visit func(i int, trail []string) error
	visit = func(i int, trail []string) error {
		if cleared[i] {
			return nil
		}
		at, name := fmt.Sprintf("%s[%d].startsAfter", path, i), string(roles[i].Name)
		if start := slices.Index(trail, name); start >= 0 {
			return faultf(at, "the roles wait for each other in a cycle, %s after %s: remove one of these entries",
				strings.Join(trail[start:], " after "), name)
		}
		for _, other := range roles[i].StartsAfter {
			j := roleIndex(roles, other)
			if j < 0 {
				return faultf(at, "the Pool has no role %q: name one of its other roles", other)
			}
			if err := visit(j, append(trail, name)); err != nil {
				return err
			}
		}
		cleared[i] = true
		return nil
	}
	for i := range roles {
		if err := visit(i, nil); err != nil {
			return err
		}
	}
	return nil
}

func (d draft) checkSize(path string) error {
	size := 0
	for _, r := range d.roles {
		for _, v := range r.volumes {
			size += len(v.stored)
		}
		size += len(r.entry.stored)
		if r.worker != r.entry {
			size += len(r.worker.stored)
		}
	}
	if size > maxTemplateBytes {
		return faultf(path, "the templates take %d bytes in all, and may take %d: move large values to a ConfigMap",
			size, maxTemplateBytes)
	}
	return nil
}

// patched returns the draft with one override applied.
func (d draft) patched(o override) (draft, error) {
	d.roles = slices.Clone(d.roles)
	for i := range d.roles {
		r := &d.roles[i]
		if o.role != "" && o.role != r.name {
			continue
		}
		entry, err := r.entry.patched(o, d.grouped)
		if err != nil {
			return d, err
		}
		worker := entry
		if r.worker != r.entry {
			if worker, err = r.worker.patched(o, d.grouped); err != nil {
				return d, err
			}
		}
		r.setTemplates(entry, worker)
	}
	return d, d.checkSize(o.path)
}

// revision returns the stored form.
func (d draft) revision() work.Revision {
	out := work.Revision{Hash: d.hash(), Grouped: d.grouped, DataPath: d.dataPath, Gang: d.gang}
	for _, r := range d.roles {
		role := atoll.Role{
			Name: r.name, Instances: &r.instances, MinAvailable: &r.minAvailable, Workers: r.workers,
			StartsAfter: r.startsAfter, Template: runtime.RawExtension{Raw: r.entry.stored},
		}
		if r.worker != r.entry {
			role.WorkerTemplate = &runtime.RawExtension{Raw: r.worker.stored}
		}
		for _, v := range r.volumes {
			role.VolumeClaimTemplates = append(role.VolumeClaimTemplates, runtime.RawExtension{Raw: v.stored})
		}
		out.Roles = append(out.Roles, role)
	}
	return out
}

// hash names the revision. What goes into it must never change, or an upgrade would replace every pod.
func (d draft) hash() string {
	hashed := fmt.Appendf(nil, "%t", d.grouped)
	for _, r := range d.roles {
		hashed = fmt.Appendf(hashed, "\n%s %d %d %x %x", r.name, r.instances, r.workers, r.entry.digest, r.worker.digest)
		for _, v := range r.volumes {
			hashed = fmt.Appendf(hashed, " volume %x", v.digest)
		}
	}
	if d.dataPath != "" {
		hashed = fmt.Appendf(hashed, "\ndata %s", d.dataPath)
	}
	if d.gang != nil {
		hashed = fmt.Appendf(hashed, "\ngang %s %s", d.gang.Scheduler, d.gang.Queue)
	}
	return shortHash(hashed)
}

// stem is the hash of all that cannot change in place. Kueue fixes the size of a gang when it admits that.
func (d draft) stem() string {
	if d.gang.GetScheduler() != atoll.GangKueue {
		d.roles = slices.Clone(d.roles)
		for i := range d.roles {
			d.roles[i].instances = 0
		}
	}
	return d.hash()
}

const hashLength = 10

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:hashLength])
}
