package ledger

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// DeletePages deletes the empty pages. inUse reports whether any pod belongs to a page from one number up to, and not
// including, another. The highest page carries Next, and goes only with its Share: without it the Ledger would look lost.
func (s *Store) DeletePages(ctx context.Context, inUse func(from, to int64) bool) error {
	book := s.Book()
	if book == nil || !book.Open {
		return nil
	}
	for i := 1; i < len(book.Pages); i++ {
		page, above := book.Pages[i-1].Spec, book.Pages[i].Spec.Page
		if len(page.Replicas) > 0 || inUse(page.Page, above) {
			continue
		}
		if err := s.retire(ctx, page.Page, above); err != nil {
			return err
		}
	}
	return nil
}

// retire deletes a page if it is still empty. The page above is told first. Otherwise a pod whose create was still on its
// way would make the page look lost, and its replica would be recorded again.
func (s *Store) retire(ctx context.Context, number, above int64) error {
	defer s.lock(func(stripe int) bool { return int64(stripe) == number%stripes || int64(stripe) == above%stripes })()
	book := s.Book()
	page, heir := book.Page(number), book.from(number+1)
	if !book.Open || page == nil || len(page.Spec.Replicas) > 0 || heir == nil || heir.Spec.Page != above {
		return nil
	}
	spec := heir.Spec
	spec.Retired = above - number + page.Spec.Retired
	spec.Next = max(spec.Next, page.Spec.Next, above*work.PageSerials) // The heir may never have had a replica.
	stored, err := s.write(ctx, heir, spec)
	if s.publish(ctx, []*pageWrite{{number: above, stored: stored}}, err); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = client.IgnoreNotFound(s.client.Delete(ctx, page.DeepCopy(), client.Preconditions{UID: &page.UID, ResourceVersion: &page.ResourceVersion}))
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.fail(err)
		return fmt.Errorf("delete page %d of the Ledger: %w", number, err)
	}
	rest := *s.book
	rest.Pages = slices.DeleteFunc(slices.Clone(rest.Pages), func(p *work.Ledger) bool { return p == page })
	s.book = &rest
	return nil
}
