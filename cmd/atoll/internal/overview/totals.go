package overview

// Totals adds up an Overview.
type Totals struct {
	Replicas `json:",inline"`
	Busy     int32 `json:"busy"`
	// Waiting counts the replicas that are waited for, by WaitingClaims and by Claims that are not in the Overview.
	// WaitingElsewhere is the part of the latter.
	Waiting          int32 `json:"waiting"`
	WaitingClaims    int32 `json:"waitingClaims"`
	WaitingElsewhere int32 `json:"waitingElsewhere"`
	// ClaimsUnderRepair counts those of the WaitingClaims that ask for no more replicas, and wait for the repair of their own.
	ClaimsUnderRepair int32 `json:"claimsUnderRepair"`
	Members           int32 `json:"members"`
	HealthyMembers    int32 `json:"healthyMembers"`
}

func totalsOf(o *Overview) (t Totals) {
	for i := range o.Pools {
		t.add(o.Pools[i].Replicas)
		t.Busy += o.Pools[i].Busy
		t.WaitingElsewhere += o.Pools[i].WaitingElsewhere
	}
	t.Waiting = t.WaitingElsewhere
	for i := range o.Claims {
		c := &o.Claims[i]
		if c.Waits() {
			t.WaitingClaims++
			t.Waiting += c.Lacks
			t.ClaimsUnderRepair += 1 - min(1, c.Lacks)
		}
		if len(o.Pools) == 0 {
			// On a member, or in a namespace that only draws on others' Pools, the Claims are all that can be counted.
			t.Claimed += c.Bound
		}
	}
	for i := range o.Members {
		if t.Members++; o.Members[i].Health == Healthy {
			t.HealthyMembers++
		}
	}
	return t
}

// Step is what to do next with a fleet that is not in use yet.
type Step struct {
	Text    string `json:"text"`
	Command string `json:"command"`
}

// FirstStep returns nil for a fleet that has a Claim, or members and a Pool, as far as they can be seen.
func (in Objects) FirstStep() *Step {
	switch onHub := in.Controller != nil; {
	case len(in.Claims) > 0:
		return nil
	case !onHub:
		return &Step{"No Claim has been made on this member. Take a replica of a Pool that has a share here:", "atoll claim POOL"}
	case len(in.Members) == 0 && !in.MembersHidden:
		return &Step{"No cluster has joined this hub yet. Join one, so that Pools have somewhere to run:",
			"atoll join east --image IMAGE | kubectl --kubeconfig east.kubeconfig apply -f -"}
	case len(in.Pools) == 0:
		return &Step{"There is no Pool yet. Make one to keep replicas warm, such as this one from Atoll's repository:",
			"kubectl apply -f deploy/examples/pool.yaml"}
	}
	return nil
}
