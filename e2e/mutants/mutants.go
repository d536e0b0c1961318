package main

import "slices"

// mutant is one safeguard, and the edit that breaks it.
type mutant struct {
	name, breaks string
	// promise is the one that must be seen broken, or another part of the message.
	promise string
	file    string
	// old must occur in the file exactly once.
	old, new string
}

var mutants = slices.Concat(safeguards, nearMisses)

// safeguards each remove what one promise rests on.
var safeguards = []mutant{{
	name: "ledger-write", breaks: "a Ledger page is written whether or not it has changed since it was read",
	promise: "One holder",
	file:    "spoke/internal/ledger/store.go",
	old:     "err = s.client.Update(ctx, control.Untrack(page))",
	new: `latest := &work.Ledger{}
		_ = s.client.Get(ctx, control.KeyOf(page), latest)
		page.ResourceVersion = latest.ResourceVersion
		err = s.client.Update(ctx, control.Untrack(page))`,
}, {
	name: "route-epoch", breaks: "the hub believes an answer to a request that it has since replaced",
	promise: "Claimed replicas stay",
	file:    "hub/internal/routing/answer.go",
	old:     "rt.answered = o.Spec.Epoch == rt.Epoch && status.ObservedGeneration == o.Generation",
	new:     "rt.answered = status.ObservedGeneration > 0",
}, {
	name: "uid-check", breaks: "a holder is known by its name, not its UID",
	promise: "Identity is the UID",
	file:    "spoke/internal/claims/claim.go",
	old:     "UID: obj.UID, Namespace: obj.Namespace,",
	new:     "UID: types.UID(obj.Name), Namespace: obj.Namespace,",
}, {
	name: "deletion-wake-up", breaks: "a pod's deletionTimestamp wakes nothing",
	promise: "No lost wake-up",
	file:    "spoke/internal/cluster/changes.go",
	old:     "|| replica.Live(old) != replica.Live(cur) ||",
	new:     "||",
}, {
	name: "preemptor-wake-up", breaks: "the end of an eviction wakes nothing",
	promise: "No lost wake-up",
	file:    "spoke/internal/ledger/ledgers.go",
	old:     "for _, handler := range l.handlers {",
	new: `if changes != nil && changes[0].Before != nil && changes[0].Before.State == work.Evicting {
		return
	}
	for _, handler := range l.handlers {`,
}, {
	name: "early-allowance", breaks: "an allowance rises before another member has acknowledged a lower one",
	promise: "A size is a limit",
	file:    "hub/placement/allowance.go",
	old:     "return max(a.Reserved, c.held())",
	new:     "return a.Replicas",
}, {
	name: "own-line", breaks: "a member serves its own line, whatever its cutoff",
	promise: "The first in line is served",
	file:    "spoke/internal/claims/turn.go",
	old:     "a.allowance.Serves(c.Position())",
	new:     "true",
}, {
	name: "no-yield", breaks: "part-bound Claims that block each other keep what they hold",
	promise: "The first in line is served",
	file:    "hub/internal/line/line.go",
	old:     "w.breakDeadlocks(holdings)",
	new:     "w.breakDeadlocks(nil)",
}, {
	name: "bind-on-suspect", breaks: "a replica on a suspected node is handed out",
	promise: "was bound though its node",
	file:    "spoke/internal/replica/view.go",
	old:     "v.Cordoned || v.Suspected ||",
	new:     "v.Cordoned ||",
}, {
	name: "unread-lease", breaks: "a node is suspected on the word of the cache",
	promise: "is kept off",
	file:    "spoke/internal/suspicion/judge.go",
	old:     "v.sure(s, n, period.String()) && !s.blind",
	new:     "true",
}}
