package members

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// journal records what a roster does.
type journal []string

func (j *journal) set(_ context.Context, name string, cfg *rest.Config, _ func(error)) {
	*j = append(*j, "set "+name+" "+cfg.BearerToken)
}

func (j *journal) remove(name string) { *j = append(*j, "remove "+name) }

func (j *journal) Eventf(regarding, _ runtime.Object, _, reason, _, _ string, _ ...any) {
	*j = append(*j, reason+" "+regarding.(*corev1.Secret).Name)
}

func TestOnlyMembersWhoseSecretsChangeAreDisturbed(t *testing.T) {
	// Each Secret is "name created server user".
	steps := []struct {
		what          string
		secrets, want []string
	}{
		{"two are added", []string{"b 2 b token:1", "a 1 a token:1"}, []string{"set a 1", "set b 1"}},
		{"nothing changes", []string{"a 1 a token:1", "b 2 b token:1"}, nil},
		{"one is changed", []string{"a 1 a token:2", "b 2 b token:1"}, []string{"set a 2"}},
		{"one is spoilt", []string{"a 1 a tokenFile:f", "b 2 b token:1"}, []string{"KubeconfigRefused a"}},
		{"it stays so while another goes", []string{"a 1 a tokenFile:f"}, []string{"remove b"}},
		{"it is put back", []string{"a 1 a token:2"}, nil},
		{"its cluster is added again", []string{"a 1 a token:2", "c 3 a token:1"}, []string{"KubeconfigRefused c"}},
		{"the first name goes", []string{"c 3 a token:1"}, []string{"remove a", "set c 1"}},
		{"a spoilt one takes its name", []string{"c 4 a tokenFile:f"}, []string{"remove c", "KubeconfigRefused c"}},
		{"one has a reserved name", []string{"c 4 a tokenFile:f", "default 5 d token:1"}, []string{"KubeconfigRefused default"}},
	}
	var j journal
	r := &roster{members: &j, events: &j, entries: map[string]entry{}}
	for _, step := range steps {
		var secrets []*corev1.Secret
		for _, text := range step.secrets {
			f := strings.Fields(text)
			created, _ := strconv.ParseInt(f[1], 10, 64)
			secrets = append(secrets, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Name: f[0], UID: types.UID(f[1]), CreationTimestamp: metav1.Unix(created, 0), ResourceVersion: text},
				Data: map[string][]byte{
					atoll.KubeconfigKey: []byte(kubeconfig("server: 'https://"+f[2]+".test'", strings.Replace(f[3], ":", ": '", 1)+"'")),
				},
			})
		}
		j = nil
		r.update(t.Context(), secrets)
		if diff := cmp.Diff(step.want, []string(j)); diff != "" {
			t.Errorf("%s:\n%s", step.what, diff)
		}
	}
}
