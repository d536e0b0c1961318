package main

// nearMisses each do, close to a real fault, what that fault does not excuse. They survive if an excuse of the checker
// grows beyond its replica, its cause or its period.
var nearMisses = []mutant{{
	name: "healed-harm", breaks: "a restarted pod is replaced although it became Ready again in time",
	promise: "Claimed replicas stay",
	file:    "spoke/internal/replica/view.go",
	old:     " || order.Recovery.GetGracePeriod() > 0",
	new:     "",
}, {
	name: "sibling-harm", breaks: "a together Claim loses its healthy replicas along with a failed one",
	promise: "Claimed replicas stay",
	file:    "spoke/internal/share/plan.go",
	old:     "held && p.world.Share.Spec.Evict",
	new: `held && (p.world.Share.Spec.Evict || e.Record.Holder.Together && slices.ContainsFunc(p.entries, func(o *entry) bool {
		return o.Record.State == work.Lost && o.Record.Reservation == nil
	}))`,
}, {
	name: "claim-grace", breaks: "a claimed replica on a NotReady node is lost as soon as an idle one",
	promise: "Claimed replicas stay",
	file:    "spoke/internal/replica/view.go",
	old:     "GetClaimGracePeriod()",
	new:     "GetNodeGracePeriod()",
}, {
	name: "served-replica", breaks: "a replica that was bound before its node's last heartbeat loses its grace period too",
	promise: "Claimed replicas stay",
	file:    "spoke/internal/replica/suspects.go",
	old:     "After(death.LastHeartbeat)",
	new:     "After(time.Time{})",
}, {
	name: "borrowed-preemption", breaks: "a Claim that may not preempt does so while another that may is on its member",
	promise: "Claimed replicas stay",
	file:    "spoke/internal/claims/reclaim.go",
	old:     "!c.Preempts ||",
	new:     "!slices.ContainsFunc(a.claims, func(o claim) bool { return o.Preempts && o.Priority >= c.Priority }) ||",
}, {
	name: "late-bind-timeout", breaks: "bindTimeout fails a Claim that was Bound and is now short",
	promise: "Claimed replicas stay",
	file:    "pkg/claimstatus/claimstatus.go",
	old:     "case wasBound:",
	new:     "case wasBound && (deadline.IsZero() || now.Before(deadline)):",
}, {
	name: "barred-together", breaks: "a together Claim that cannot be served blocks those behind it",
	promise: "waits, though",
	file:    "spoke/internal/claims/allocate.go",
	old:     "why := c.Barred",
	new: `why := c.Barred
		a.blocked = a.blocked || c.Together && why.Reason != ""`,
}, {
	name: "former-leader", breaks: "an agent drops its idle replicas on finding that another has opened the Ledger",
	promise: "Make before break",
	file:    "spoke/internal/ledger/store.go",
	old:     "term := max(read.Term, s.floor) + 1",
	new: `for _, page := range read.Pages {
		if s.floor > 0 && read.Term > s.floor {
			page.Spec.Replicas = slices.DeleteFunc(page.Spec.Replicas, func(r work.Replica) bool { return r.State == work.Idle })
		}
	}
	term := max(read.Term, s.floor) + 1`,
},
	breakFirst("move-in-node-failure", "a member has replicas on NotReady nodes", "c.seen.Stranded > 0"),
	breakFirst("move-in-silence", "a member is given up as silent", "c.stance == failed"),
	breakFirst("move-in-forced-drain", "a member is drained by force", "c.Spec.Drain == atoll.DrainForce"),
	breakFirst("move-for-claim", "a Claim waits", "c.seen.Waiting > 0"),
}

// breakFirst returns a mutant whose hub waits for no replacement while a condition holds for some member c.
func breakFirst(name, while, condition string) mutant {
	return mutant{
		name: name, breaks: "healthy replicas leave before their replacements are Ready while " + while,
		promise: "Make before break",
		file:    "hub/placement/assign.go",
		old:     "if missing <= 0 ||",
		new:     "if missing <= 0 || slices.ContainsFunc(d.members, func(c candidate) bool { return " + condition + " }) ||",
	}
}
