// Package kube is the benchmarks' client. Every system under measurement is reached through it, as plain JSON, so that
// none has a cheaper client than another.
package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// Cluster is a connection to an API server, without a rate limit.
type Cluster struct {
	client *http.Client
	host   string
}

// Connect prepares a Cluster.
func Connect(config *rest.Config) (*Cluster, error) {
	client, err := rest.HTTPClientFor(config)
	return &Cluster{client: client, host: config.Host}, err
}

// Collection is the objects of one resource, in one namespace or in all.
type Collection[T any] struct {
	*Cluster
	path string
}

// In returns a Collection. The namespace is "" for all, and for a resource that has none.
func In[T any](c *Cluster, apiVersion, namespace, resource string) Collection[T] {
	root := "/apis"
	if apiVersion == "v1" {
		root = "/api"
	}
	if namespace != "" {
		namespace = "namespaces/" + namespace
	}
	return Collection[T]{c, path.Join(root, apiVersion, namespace, resource)}
}

// Create creates an object.
func (c Collection[T]) Create(ctx context.Context, obj *T) error {
	return c.call(ctx, http.MethodPost, c.path, obj, nil)
}

// Update replaces an object or, for "NAME/status", its status, and leaves the result in obj.
func (c Collection[T]) Update(ctx context.Context, name string, obj *T) error {
	return c.call(ctx, http.MethodPut, c.path+"/"+name, obj, obj)
}

// Patch applies a merge patch to an object or, for "NAME/status", to its status.
func (c Collection[T]) Patch(ctx context.Context, name string, patch json.RawMessage) error {
	return c.call(ctx, http.MethodPatch, c.path+"/"+name, patch, nil)
}

// Get reads an object.
func (c Collection[T]) Get(ctx context.Context, name string) (*T, error) {
	obj := new(T)
	return obj, c.call(ctx, http.MethodGet, c.path+"/"+name, nil, obj)
}

// Delete deletes an object, if it exists.
func (c Collection[T]) Delete(ctx context.Context, name string) error {
	if err := c.call(ctx, http.MethodDelete, c.path+"/"+name, nil, nil); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

type list[T any] struct {
	Metadata metav1.ListMeta `json:"metadata"`
	Items    []T             `json:"items"`
}

// List reads all the objects.
func (c Collection[T]) List(ctx context.Context) ([]T, error) {
	var all list[T]
	err := c.call(ctx, http.MethodGet, c.path, nil, &all)
	return all.Items, err
}

// CountLabelled returns the number of objects that a label selector picks.
func (c Collection[T]) CountLabelled(ctx context.Context, selector string) (int, error) {
	var all list[struct{}]
	err := c.call(ctx, http.MethodGet, c.path+"?labelSelector="+url.QueryEscape(selector), nil, &all)
	return len(all.Items), err
}

// Count returns the number of objects, without reading them.
func (c Collection[T]) Count(ctx context.Context) (int, error) {
	var first list[struct{}]
	err := c.call(ctx, http.MethodGet, c.path+"?limit=1", nil, &first)
	if rest := first.Metadata.RemainingItemCount; rest != nil {
		return len(first.Items) + int(*rest), err
	}
	return len(first.Items), err
}

func (c *Cluster) call(ctx context.Context, method, path string, in, out any) error {
	body, err := c.open(ctx, method, path, in)
	if err != nil {
		return err
	}
	data, err := io.ReadAll(body)
	if err = errors.Join(err, body.Close()); err != nil || out == nil {
		return err
	}
	return json.Unmarshal(data, out)
}

func (c *Cluster) open(ctx context.Context, method, path string, in any) (io.ReadCloser, error) {
	var data []byte
	if in != nil {
		var err error
		if data, err = json.Marshal(in); err != nil {
			return nil, err
		}
	}
	for {
		req, err := http.NewRequestWithContext(ctx, method, c.host+path, bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		req.Header.Set("Content-Type", "application/json")
		if method == http.MethodPatch {
			req.Header.Set("Content-Type", "application/merge-patch+json")
		}
		resp, err := c.client.Do(req)
		if err != nil {
			return nil, err
		}
		if resp.StatusCode < http.StatusMultipleChoices {
			return resp.Body, nil
		}
		status := metav1.Status{Code: int32(resp.StatusCode), Message: resp.Status}
		_ = json.NewDecoder(resp.Body).Decode(&status) // A reply that is no Status leaves the one above.
		_ = resp.Body.Close()
		if resp.StatusCode != http.StatusTooManyRequests {
			return nil, fmt.Errorf("%s %s: %w", method, path, &apierrors.StatusError{ErrStatus: status})
		}
		time.Sleep(100 * time.Millisecond)
	}
}
