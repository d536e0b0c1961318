// Package claims serves the Claims made on a member, and the routes that stand for Claims on the hub, as one line.
//
// The allocator writes each bind to the Ledger. The other loops follow the Ledger: they tell the holders, label their
// pods, give them their data, evict the victims of a preemption, and take back what a holder is done with.
package claims

import (
	"cmp"
	"sync/atomic"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/metrics"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/share"
)

// statusWorkers is how many statuses of each kind are written at once.
const statusWorkers = 32

// Contact says whether the hub can be reached, and when that changes.
type Contact interface {
	Reachable() bool
	// Holds reports whether this cluster may answer for the member.
	Holds() bool
	OnContact(func())
}

// Server serves the Claims of a member.
type Server struct {
	dir     Directory
	member  *cluster.Member
	hub     *cluster.Hub
	ledgers *ledger.Ledgers
	shares  *share.Keeper
	contact Contact
	metrics *metrics.Agent

	// These loops are keyed by a Share, and claims and routes by the object whose status they write.
	allocator, evictor, marker, data, claimReleaser, routeReleaser *control.Loop
	claims, routes                                                 *control.Loop
	// accounts is written by the allocator alone.
	accounts *cluster.PerShare[atomic.Pointer[account]]
	// faults is written by the loop data alone.
	faults   *cluster.PerShare[atomic.Pointer[faults]]
	handlers []func(*work.Share)
}

// New returns a member's Server.
func New(loops *control.Loops, dir Directory, ledgers *ledger.Ledgers, shares *share.Keeper, contact Contact, counters *metrics.Agent) *Server {
	s := &Server{dir: dir, member: dir.Member, hub: dir.Hub, ledgers: ledgers, shares: shares, contact: contact, metrics: counters}
	s.accounts = cluster.NewPerShare[atomic.Pointer[account]](s.member, nil)
	s.faults = cluster.NewPerShare[atomic.Pointer[faults]](s.member, nil)
	s.allocator = loops.Add("allocator", cluster.Workers, ledgers.Pass(s.allocate))
	s.evictor = loops.Add("evictor", cluster.Workers, ledgers.Pass(s.evict))
	s.marker = loops.Add("marker", cluster.Workers, ledgers.Pass(s.mark))
	s.data = loops.Add("data", cluster.Workers, ledgers.Pass(s.giveData))
	s.claimReleaser = loops.Add("claim-releaser", cluster.Workers, ledgers.Pass(releaser{s, false}.release))
	s.routeReleaser = loops.Add("route-releaser", cluster.Workers, ledgers.Pass(releaser{s, true}.release))
	s.claims = loops.Add("claims", statusWorkers, s.answerClaim)
	s.routes = loops.Add("routes", statusWorkers, s.answerRoute)
	s.watch()
	return s
}

func (s *Server) account(share *work.Share) *account {
	return cmp.Or(s.accounts.Of(share).Load(), &account{})
}

// Counts returns the allocator's last account of a share.
func (s *Server) Counts(share *work.Share) Counts { return s.account(share).Counts }

// OnCounts registers a handler for when a share's Counts change.
func (s *Server) OnCounts(handler func(*work.Share)) { s.handlers = append(s.handlers, handler) }
