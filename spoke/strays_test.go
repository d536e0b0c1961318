package spoke

import (
	"testing"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/pkg/control"
)

func TestMissingPageIsRebuiltOnlyFromPodsThatStillExist(t *testing.T) {
	for _, exists := range []bool{true, false} {
		agent, server, share, layout := agentWithShare(t, 0)
		pod := createHeldPod(t, agent, share, layout, 0)
		if !exists {
			must(t, server.Delete(pod)) // The agent's cache does not hear of it.
		}

		must(t, loop(agent, "keeper").Run(t.Context(), control.KeyOf(share)))
		if pages := apiserver.List[*work.Ledger](server); (len(pages) == 1) != exists {
			t.Errorf("the pod exists: %t; the Ledger has %d pages", exists, len(pages))
		}
	}
}

func TestAPodOfAnUnstoredRevisionIsLostOnlyIfTheServerLacksIt(t *testing.T) {
	for exists, want := range map[bool]work.ReplicaState{true: work.Held, false: work.Lost} {
		agent, server, share, layout := agentWithShare(t, 1)
		createHeldPod(t, agent, share, layout, 0)
		worker := createHeldPod(t, agent, share, layout, 1)
		must(t, loop(agent, "keeper").Run(t.Context(), control.KeyOf(share)))

		share = share.DeepCopy()
		share.Spec.Revision.Hash = "next"
		must(t, agent.member.Shares.Save(t.Context(), share))
		must(t, agent.member.Pods.Delete(worker.DeepCopy())) // The cache lacks it, as one that is behind does.
		if !exists {
			must(t, server.Delete(worker))
		}
		must(t, loop(agent, "keeper").Run(t.Context(), control.KeyOf(share)))
		if got := apiserver.List[*work.Ledger](server)[0].Spec.Replicas[0].State; got != want {
			t.Errorf("the pod exists: %t; its replica is %s, want %s", exists, got, want)
		}
	}
}
