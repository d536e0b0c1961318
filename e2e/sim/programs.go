package sim

import (
	"github.com/atoll-dev/atoll/e2e/sim/internal/runner"
	"github.com/atoll-dev/atoll/hub"
	"github.com/atoll-dev/atoll/spoke"
)

func (w *world) startAgent(m *member, p *runner.Process) {
	p.Member = m.Name
	agent := spoke.New(spoke.Config{Name: m.Name, OwnNamespace: "atoll-system", Version: "sim"}, p.Env(), p.Client(m.local))
	agent.ConnectHub(p.Client(m.uplink))
	p.Watch(m.local, true, agent.MemberFeeds)
	p.Watch(m.uplink, false, agent.HubFeeds)
	p.Run(agent.All, "heartbeat")
}

func (w *world) startHub(p *runner.Process) {
	h := hub.New(p.Env(), p.Client(w.hubLink), nil)
	p.Watch(w.hubLink, true, h.Feeds)
	p.Run(h.All, "members")
}
