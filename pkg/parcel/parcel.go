// Package parcel is how an object travels from a hub namespace to a member: inside a Secret in the member's hub namespace,
// whatever its kind, so that one right lets an agent read all that is sent to it and nothing escapes Secret encryption.
//
// A parcel that carries no object says why, which also tells the agent that there is nothing to wait for.
//
// It is not part of Atoll's Go API.
package parcel

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/pkg/scheme"
)

// Address says what a parcel is about.
type Address struct {
	Namespace string
	atoll.Dependency
}

// String returns the namespace, the kind and the name.
func (a Address) String() string { return a.Namespace + "/" + a.Dependency.String() }

// Parcel has either an Object or a Fault.
type Parcel struct {
	Address
	// Object has the source's content, labels and annotations.
	Object client.Object
	Fault  *work.Fault
	// Version changes with the rest. Open sets it.
	Version string
}

// maxPacked leaves room in a Secret for a parcel's other keys.
const maxPacked = corev1.MaxSecretSize - 1024

// Of returns the Parcel for a source, which is nil if there is none.
func Of(to Address, source client.Object) Parcel {
	const label = atoll.LabelDeliver + "=true"
	switch {
	case source == nil:
		return faulty(to, atoll.ReasonSourceMissing, "is not in namespace %s with the label %s: create or label it", to.Namespace, label)
	case source.GetLabels()[atoll.LabelDeliver] != "true":
		return faulty(to, atoll.ReasonSourceUnlabelled, "is not labelled for delivery: run kubectl -n %s label %s %s %s",
			to.Namespace, strings.ToLower(string(to.Kind)), to.Name, label)
	case refusal(source) != "":
		return faulty(to, atoll.ReasonSourceRefused, "%s", refusal(source))
	}
	object := Content(source)
	object.SetLabels(withoutToolMarks(source.GetLabels()))
	object.SetAnnotations(withoutToolMarks(source.GetAnnotations()))
	return Parcel{Address: to, Object: object}
}

func faulty(to Address, reason, format string, args ...any) Parcel {
	return Parcel{Address: to, Fault: NewFault(reason, to.Dependency.String()+" "+fmt.Sprintf(format, args...))}
}

// NewFault returns a Fault that fits its schema.
func NewFault(reason, message string) *work.Fault {
	return &work.Fault{Reason: reason, Message: names.Clip(message, work.MaxMessageLength)}
}

// Protobuf keeps bytes as they are, where JSON would make a large object a third larger.
var codec = sync.OnceValue(func() *protobuf.RawSerializer {
	s := scheme.New()
	return protobuf.NewRawSerializer(s, s)
})

// The keys of a parcel's Secret.
const (
	keyNamespace, keyKind, keyName = "namespace", "kind", "name"
	keyObject, keyVersion          = "object", "version"
	keyReason, keyMessage          = "reason", "message"
)

// Pack returns the data of a Parcel's Secret.
func (p Parcel) Pack() map[string][]byte {
	data := map[string][]byte{keyNamespace: []byte(p.Namespace), keyKind: []byte(p.Kind), keyName: []byte(p.Name)}
	if p.Fault != nil {
		data[keyReason], data[keyMessage], data[keyVersion] = []byte(p.Fault.Reason), []byte(p.Fault.Message), []byte(p.Fault.Reason)
		return data
	}
	packed, err := runtime.Encode(codec(), p.Object)
	if err != nil || len(packed) > maxPacked {
		return faulty(p.Address, atoll.ReasonSourceRefused, "takes more than 1,023 KiB with its keys, labels and annotations: split it").Pack()
	}
	data[keyObject], data[keyVersion] = packed, []byte(names.Hash(string(packed), 24))
	return data
}

// AddressOf reads a Secret's Address.
func AddressOf(s *corev1.Secret) Address {
	return Address{string(s.Data[keyNamespace]), atoll.Dependency{Kind: atoll.DependencyKind(s.Data[keyKind]), Name: string(s.Data[keyName])}}
}

// Open reads a Secret's Parcel.
func Open(s *corev1.Secret) Parcel {
	p := Parcel{Address: AddressOf(s), Version: string(s.Data[keyVersion])}
	if reason := string(s.Data[keyReason]); reason != "" {
		p.Fault = NewFault(reason, string(s.Data[keyMessage]))
		return p
	}
	if _, known := kinds[p.Kind]; known {
		if p.Object = New(p.Kind); runtime.DecodeInto(codec(), s.Data[keyObject], p.Object) == nil {
			return p
		}
	}
	return faulty(p.Address, atoll.ReasonDeliveryFailed, "came in a form that this agent cannot read: delete the Secret %s/%s on the hub", s.Namespace, s.Name)
}

// Trim returns a Secret without the object that it carries. Two that are Trimmed have the same data if they had before.
func Trim(s *corev1.Secret) *corev1.Secret {
	trimmed := &corev1.Secret{ObjectMeta: s.ObjectMeta, Type: s.Type, Data: maps.Clone(s.Data)}
	delete(trimmed.Data, keyObject)
	return trimmed
}

// Discreet returns the error of a write to an object without what a server may have quoted of it, if that is a Secret.
func Discreet(obj client.Object, err error) error {
	status, refused := errors.AsType[*apierrors.StatusError](err)
	if _, secret := obj.(*corev1.Secret); !secret || !refused {
		return err
	}
	bare := metav1.Status{Status: metav1.StatusFailure, Code: status.ErrStatus.Code, Reason: status.ErrStatus.Reason}
	bare.Message = fmt.Sprintf("the API server answered %d %s, in words that are left out since they may quote the Secret", bare.Code, bare.Reason)
	if strings.Contains(status.ErrStatus.Message, "exceeded quota") {
		bare.Message = "exceeded quota of Secrets"
	}
	return &apierrors.StatusError{ErrStatus: bare}
}
