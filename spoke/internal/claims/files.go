package claims

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/parcel"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// maxSecretData bounds the Secret of a Claim, so that it fits in one Secret together with the values.
const maxSecretData = 512 << 10

// files is what the pods of a Claim are to show.
type files struct {
	content map[string][]byte
	// fault is set if the Claim's Secret cannot be had. The pods then keep what they were last given of it.
	fault *work.Fault
}

// filesOf returns the files for a Claim's data, which may be nil. secret is the answer for its secretName, if it has one.
func filesOf(data *atoll.ClaimData, secret parcel.Parcel) files {
	f := files{content: map[string][]byte{}, fault: secret.Fault}
	if source, sent := secret.Object.(*corev1.Secret); sent {
		size := 0
		for _, value := range source.Data {
			size += len(value)
		}
		if size <= maxSecretData {
			maps.Copy(f.content, source.Data)
		} else {
			f.fault = parcel.NewFault(atoll.ReasonSourceRefused, secret.Dependency.String()+" holds more than 512 KiB: make it smaller")
		}
	}
	for key, value := range ptr.Deref(data, atoll.ClaimData{}).Values {
		f.content[key] = []byte(value)
	}
	return f
}

// over returns what a replica's Secret is to hold, given what it does.
func (f files) over(stored map[string][]byte) map[string][]byte {
	content := map[string][]byte{}
	if f.fault != nil {
		maps.Copy(content, stored)
	}
	maps.Copy(content, f.content)
	return content
}

// gift is the work that brings one replica's data up to date.
type gift struct {
	record *work.Replica
	// secret is as it is to be. It has no resourceVersion if it is new, and stale is set if it must be written.
	secret *corev1.Secret
	stale  bool
	pods   []*corev1.Pod
}

// giftFor returns the gift for a held replica, or nil if it is to have no Secret. stored is the Secret that it has, or nil.
func giftFor(w *replica.World, r *work.Replica, f files, stored *corev1.Secret) (*gift, *work.Fault) {
	g := &gift{record: r, secret: cmp.Or(stored.DeepCopy(), replica.BuildData(w.Share, r.Serial))}
	content := f.over(g.secret.Data)
	if stored == nil && len(content) == 0 {
		return nil, f.fault
	}
	g.secret.Data, g.stale = content, !maps.EqualFunc(content, g.secret.Data, bytes.Equal)
	for _, pod := range w.View(r).Pods {
		switch {
		case pod.Object == nil || pod.State == replica.Lost:
		case replica.TakesData(pod.Object):
			g.pods = append(g.pods, pod.Object)
		default:
			return nil, parcel.NewFault(atoll.ReasonDeliveryFailed, fmt.Sprintf(
				"replica %s was built without claimData: make a new Claim once the Pool has that and has rolled out", w.Namer.Replica(r.Serial)))
		}
	}
	return g, f.fault
}
