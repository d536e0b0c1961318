package share

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

func TestOnlyARefusalCountsAgainstAMember(t *testing.T) {
	forbidden := func(why string) error { return apierrors.NewForbidden(corev1.Resource("pods"), "pod", errors.New(why)) }
	for err, want := range map[error]string{
		forbidden("exceeded quota: pods"):                                atoll.ReasonQuotaExceeded,
		forbidden(`serviceaccount "runner" not found`):                   atoll.ReasonMissingDependency,
		forbidden("violates PodSecurity"):                                atoll.ReasonPodRefused,
		apierrors.NewInternalError(errors.New("failed calling webhook")): atoll.ReasonPodRefused,
		apierrors.NewTooManyRequests("busy", 1):                          "",
		apierrors.NewTimeoutError("slow", 1):                             "",
		context.DeadlineExceeded:                                         "",
	} {
		if got := refusedFor(errors.Join(err)).Reason; got != want {
			t.Errorf("%v gives reason %q, want %q", err, got, want)
		}
	}
}
