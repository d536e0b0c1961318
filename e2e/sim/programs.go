package sim

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/internal/runner"
	"github.com/atoll-dev/atoll/hub"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke"
)

func (w *world) startAgent(m *member, p *runner.Process) {
	p.Member = m.Name
	w.checker.AgentStarted(m.Name)
	agent := spoke.New(spoke.Config{Name: m.Name, OwnNamespace: "atoll-system", Version: "sim", Delivery: w.delivery}, p.Env(), p.Client(m.local))
	agent.ConnectHub(p.Client(m.uplink))
	if w.delivery {
		copies := newCache(client.HasLabels{work.LabelDelivered})
		parcels, changed := agent.Deliver(copies)
		p.Watch(m.local, true, copies.feeds(changed))
		p.Watch(m.uplink, false, []control.Feed{parcels})
	}
	p.Watch(m.local, true, agent.MemberFeeds)
	p.Watch(m.uplink, false, agent.HubFeeds)
	p.Watch(m.local, false, []control.Feed{agent.NodeLeases})
	p.Run(agent.All, "heartbeat", "suspicion")
}

func (w *world) startHub(p *runner.Process) {
	h := hub.New(p.Env(), p.Client(w.hubLink), nil)
	if w.delivery {
		sources := newCache(client.MatchingLabels{atoll.LabelDeliver: "true"})
		parcels, changed := h.Deliver(sources, p.Client(w.hubLink))
		p.Watch(w.hubLink, true, sources.feeds(changed))
		p.Watch(w.hubLink, false, []control.Feed{parcels})
	}
	p.Watch(w.hubLink, true, h.Feeds)
	p.Run(h.All, "members")
}
