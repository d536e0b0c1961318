package setup

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/deploy"
)

// annotationSettings holds a Member's Settings, as JSON.
const annotationSettings = "atoll.dev/join-settings"

// Settings say how a member's agent runs. The hub remembers them from one join to the next.
type Settings struct {
	Image           string                      `json:"image"`
	HubServer       string                      `json:"hubServer,omitempty"`
	AdmitNamespaces []string                    `json:"admitNamespaces,omitempty"`
	PullSecrets     []string                    `json:"pullSecrets,omitempty"`
	Resources       corev1.ResourceRequirements `json:"resources"`
	NodeSelector    map[string]string           `json:"nodeSelector,omitempty"`
	// Tolerations are added to those that every agent has.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// Extras are those that the agent serves. One is nil if that was never said.
	Extras `json:",inline"`
	// NoDialPods has the gateway reach ports through the API server.
	NoDialPods bool `json:"noDialPods,omitempty"`
}

// Recall returns a member's Settings, or the defaults if the hub has none. unknown says that it has none although an
// agent has reported, as for a member that the first release joined.
func (c *Cluster) Recall(ctx context.Context, name string) (s Settings, unknown bool, err error) {
	member, err := c.checkName(ctx, name)
	if err != nil {
		return s, false, err
	}
	if member == nil || member.Annotations[annotationSettings] == "" {
		defaults := Settings{Image: deploy.Image, Resources: deploy.Agent().Spec.Template.Spec.Containers[0].Resources}
		if unknown = member != nil && member.Status.AgentVersion != ""; !unknown {
			defaults.NodeLeases = new(true)
		}
		return defaults, unknown, nil
	}
	if err := json.Unmarshal([]byte(member.Annotations[annotationSettings]), &s); err != nil {
		return s, false, fmt.Errorf("the annotation %s of the Member %s is damaged: remove it, and join with all of the agent's flags: %w",
			annotationSettings, name, err)
	}
	return s, false, nil
}

// Remember stores a member's Settings.
func (c *Cluster) Remember(ctx context.Context, name string, s Settings) error {
	encoded, err := json.Marshal(s)
	if err != nil {
		return err
	}
	member := &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: name}}
	patch := client.MergeFrom(member.DeepCopy())
	member.Annotations = map[string]string{annotationSettings: string(encoded)}
	if err := c.client.Patch(ctx, member, patch); err != nil {
		return fmt.Errorf("storing the agent's settings on the Member %s: %w", name, err)
	}
	return nil
}
