package line

import "slices"

// supply is a Pool's replicas while they are set aside.
type supply struct {
	limit   int32
	members []Member
	// floors is what is claimed or set aside on each member, and claimed is their sum.
	floors  []int32
	claimed int32
	// kept adds to that what is pinned, and size adds all that the members have been given.
	kept, size int32
}

func newSupply(limit int32, members []Member, floor func(member int) int32) supply {
	s := supply{limit: limit, members: members, floors: make([]int32, len(members))}
	for m, member := range members {
		s.kept, s.size = s.kept+member.Pinned, s.size+member.Target
		s.take(m, floor(m))
	}
	return s
}

func (s *supply) clone() supply {
	c := *s
	c.floors = slices.Clone(s.floors)
	return c
}

// available returns how many more can be set aside on a member, up to a ceiling for its floor.
func (s *supply) available(m int, ceiling int32) int32 {
	floor, member := s.floors[m], s.members[m]
	return max(0, min(ceiling-floor, member.Reach-floor, s.limit-s.claimed, max(0, member.Pinned-floor)+max(0, s.limit-s.kept)))
}

// take raises a member's floor by n, which may be negative.
func (s *supply) take(m int, n int32) {
	before, member := s.floors[m], s.members[m]
	s.floors[m], s.claimed = before+n, s.claimed+n
	s.kept += max(before+n, member.Pinned) - max(before, member.Pinned)
	s.size += max(before+n, member.Target) - max(before, member.Target)
}

// most returns how many more a Claim could be given, on its own member and on those that it could be routed to.
func (s *supply) most(c *Claim) (n int32) {
	trial := s.clone()
	for m, member := range s.members {
		if m == c.Member || c.takesOneOn(m) {
			more := trial.available(m, member.Reach)
			trial.take(m, more)
			n += more
		}
	}
	return n
}
