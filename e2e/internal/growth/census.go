package growth

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/internal/scrape"
)

// eventWindow stands in for the time for which an API server keeps Events, since that is as long as a whole soak.
const eventWindow = 5 * time.Minute

// Take adds a sample of each of Atoll's processes in a fleet, and of every kind that its clusters store. With an error it adds none.
func (s Series) Take(ctx context.Context, f *fleet.Fleet) (err error) {
	sample := map[Gauge]float64{}
	for _, process := range append(f.Clusters(), f.Gateways()...) {
		err = errors.Join(err, measure(ctx, f, process, sample))
	}
	for _, cluster := range f.Clusters() {
		err = errors.Join(err, count(ctx, f, cluster, sample))
	}
	if err == nil {
		s.add(sample)
	}
	return err
}

func measure(ctx context.Context, f *fleet.Fleet, name string, sample map[Gauge]float64) error {
	process, err := f.Process(ctx, name)
	if err != nil {
		return err
	}
	collect, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+process.MetricsAddress+"/debug/pprof/heap?gc=1", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(collect)
	if err != nil {
		return err
	}
	_ = response.Body.Close() // Only the collection of garbage was wanted.
	metrics, err := scrape.Process(ctx, f, name)
	const mebibyte = 1 << 20
	sample[Gauge{name + ": live heap, MiB", 0.05, 0.5}] = metrics.Sum("go_memstats_heap_alloc_bytes", "", "") / mebibyte
	sample[Gauge{name + ": resident memory, MiB", 0.1, 0}] = metrics.Sum("process_resident_memory_bytes", "", "") / mebibyte
	sample[Gauge{name + ": goroutines", 0, 5}] = metrics.Sum("go_goroutines", "", "")
	sample[Gauge{name + ": open files", 0, 3}] = metrics.Sum("process_open_fds", "", "")
	series := 0
	for _, samples := range metrics {
		series += len(samples)
	}
	sample[Gauge{name + ": series of metrics", 0.02, 0}] = float64(series)
	return err
}

func count(ctx context.Context, f *fleet.Fleet, cluster string, sample map[Gauge]float64) error {
	config, err := f.Config(cluster)
	if err != nil {
		return err
	}
	config.WarningHandler = rest.NoWarnings{}
	served, err := discovery.NewDiscoveryClientForConfigOrDie(config).ServerPreferredResources()
	if err != nil {
		return err
	}
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, served))
	if err != nil {
		return err
	}
	lister := metadata.NewForConfigOrDie(config)
	for resource := range resources {
		list, err := lister.Resource(resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		gauge := Gauge{cluster + ": " + resource.GroupResource().String(), 0, 2}
		if resource.Resource == "events" {
			gauge = Gauge{cluster + ": recent events", 0.25, 0}
			list.Items = slices.DeleteFunc(list.Items, func(e metav1.PartialObjectMetadata) bool { return time.Since(e.CreationTimestamp.Time) > eventWindow })
		}
		sample[gauge] = float64(len(list.Items))
	}
	return nil
}
