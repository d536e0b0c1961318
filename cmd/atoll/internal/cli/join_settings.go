package cli

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/setup"
	"github.com/atoll-dev/atoll/deploy"
)

// settingFlags are the flags of `atoll join` that the hub remembers.
type settingFlags struct {
	*pflag.FlagSet
	image, hubServer                                                string
	admit, pullSecrets, requests, limits, nodeSelector, tolerations []string
	gateway, dialPods, delivery, nodeLeases                         bool
}

func newSettingFlags() *settingFlags {
	f := &settingFlags{FlagSet: pflag.NewFlagSet("settings", pflag.ContinueOnError)}
	f.StringVar(&f.hubServer, "hub-server", "", "URL of the hub's API server as the member reaches it (default: the kubeconfig's)")
	f.StringVar(&f.image, "image", deploy.Image, "The agent's image")
	f.StringSliceVar(&f.admit, "admit-namespaces", nil,
		"Patterns of namespaces that the agent may create and run pods in, besides those labelled atoll.dev/admit=true")
	f.StringSliceVar(&f.pullSecrets, "pull-secrets", nil, "Secrets in the member's namespace atoll-system to pull the image with")
	f.StringSliceVar(&f.requests, "requests", nil, "The agent's requests, as in cpu=200m,memory=256Mi; a resource that is not named keeps its request")
	f.StringSliceVar(&f.limits, "limits", nil, "The agent's limits, as in memory=1Gi; a resource that is not named keeps its limit")
	f.StringSliceVar(&f.nodeSelector, "node-selector", nil, "Labels that the agent's nodes must have, as in pool=system")
	f.StringSliceVar(&f.tolerations, "tolerations", nil, "Taints that the agent tolerates besides the control plane's, each as KEY[=VALUE][:EFFECT]")
	f.BoolVar(&f.gateway, "gateway", false, "Let the hub's gateway reach held pods, which gives the agent exec, logs and ports on the member")
	f.BoolVar(&f.dialPods, "dial-pods", true, "With --gateway, reach ports by the pod's address; false goes through the member's API server")
	f.BoolVar(&f.delivery, "delivery", false, "Let the agent make Pools' dependencies, Claim data and volumes, which gives it Secrets on the member")
	f.BoolVar(&f.nodeLeases, "node-leases", false, "Also "+nodeLeasesUsage)
	return f
}

// over returns s with the settings changed that were given as flags.
func (f *settingFlags) over(s setup.Settings) (_ setup.Settings, err error) {
	f.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && err == nil {
			if err = f.set(flag.Name, &s); err != nil {
				err = fmt.Errorf("--%s: %w", flag.Name, err)
			}
		}
	})
	for _, name := range slices.Sorted(maps.Keys(s.Resources.Limits)) {
		if limit, request := s.Resources.Limits[name], s.Resources.Requests[name]; err == nil && limit.Cmp(request) < 0 {
			err = fmt.Errorf("the limit of %s on %s is below the request of %s: change --limits or --requests", &limit, name, &request)
		}
	}
	return s, err
}

func (f *settingFlags) set(flag string, s *setup.Settings) (err error) {
	switch flag {
	case "hub-server":
		s.HubServer = f.hubServer
	case "gateway":
		s.Gateway = new(f.gateway)
	case "delivery":
		s.Delivery = new(f.delivery)
	case "node-leases":
		s.NodeLeases = new(f.nodeLeases)
	case "dial-pods":
		s.NoDialPods = !f.dialPods
	case "image":
		if s.Image = f.image; s.Image == "" {
			err = errors.New("it is empty: name the agent's image")
		}
	case "admit-namespaces":
		s.AdmitNamespaces, err = parseEach(f.admit, "a pattern such as team-*", func(text string) (string, bool) {
			_, err := path.Match(text, "")
			return text, err == nil
		})
	case "pull-secrets":
		s.PullSecrets, err = parseEach(f.pullSecrets, "the name of a Secret", func(text string) (string, bool) {
			return text, len(validation.IsDNS1123Subdomain(text)) == 0
		})
	case "requests":
		s.Resources.Requests, err = changeResources(s.Resources.Requests, f.requests)
	case "limits":
		s.Resources.Limits, err = changeResources(s.Resources.Limits, f.limits)
	case "node-selector":
		if s.NodeSelector, err = labels.ConvertSelectorToLabelsMap(strings.Join(f.nodeSelector, ",")); err != nil {
			err = fmt.Errorf("give labels such as pool=system: %w", err)
		}
	case "tolerations":
		s.Tolerations, err = parseEach(f.tolerations,
			"a taint such as dedicated=infra:NoSchedule, whose effect is NoSchedule, PreferNoSchedule or NoExecute", parseToleration)
	}
	return err
}

func parseEach[T any](texts []string, what string, parse func(string) (T, bool)) (values []T, err error) {
	for _, text := range texts {
		value, ok := parse(strings.TrimSpace(text))
		if !ok {
			return nil, fmt.Errorf("%q is not %s", text, what)
		}
		values = append(values, value)
	}
	return values, nil
}

// changeResources sets the resources that the pairs name. With no pair, it clears all.
func changeResources(list corev1.ResourceList, pairs []string) (corev1.ResourceList, error) {
	changes, err := parseEach(pairs, "an amount of cpu, memory or ephemeral-storage, such as memory=256Mi", parseResource)
	if len(changes) == 0 {
		return nil, err
	}
	changed := corev1.ResourceList{}
	for _, change := range slices.Insert(changes, 0, list) {
		maps.Copy(changed, change)
	}
	return changed, nil
}

func parseResource(text string) (corev1.ResourceList, bool) {
	name, amount, _ := strings.Cut(text, "=")
	quantity, err := resource.ParseQuantity(amount)
	return corev1.ResourceList{corev1.ResourceName(name): quantity},
		err == nil && quantity.Sign() >= 0 && slices.Contains([]string{"cpu", "memory", "ephemeral-storage"}, name)
}

// parseToleration reads a taint as `kubectl taint` takes it. Any value or effect matches one that is left out.
func parseToleration(text string) (corev1.Toleration, bool) {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, hasValue := strings.Cut(pair, "=")
	toleration := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Value: value, Effect: corev1.TaintEffect(effect)}
	if hasValue {
		toleration.Operator = corev1.TolerationOpEqual
	}
	effects := []corev1.TaintEffect{"", corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	return toleration, len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) == 0 && slices.Contains(effects, toleration.Effect)
}
