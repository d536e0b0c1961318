package kubelet

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

const pollEvery = 500 * time.Millisecond

// podEnv marks a pod's processes, with its folder.
const podEnv = "ATOLL_FLEET_POD="

// reaper leads a pod's process group. When its input ends, which also happens however this process dies, it kills the
// group and, on Linux, the pod's processes that have left it.
const reaper = `read -r _
for file in $(grep -lszxF -e "$1" /proc/[0-9]*/environ); do file=${file#/proc/}; kill -KILL "${file%/*}"; done
kill -KILL 0`

// pods holds the pods that have been used, by their folder.
type pods struct {
	cluster kubernetes.Interface
	folder  string

	mu      sync.Mutex
	running map[string]*pod
}

// pod is a folder and a process group, both of which end when the pod is deleted.
type pod struct {
	// ctx ends with the pod.
	ctx          context.Context
	name, folder string
	group        int
}

// of returns the pod that a request names. The API server has checked that it exists.
func (p *pods) of(r *http.Request) (*pod, error) {
	namespace, name := r.PathValue("namespace"), r.PathValue("pod")
	folder := filepath.Join(p.folder, namespace, name)
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.running[folder]; known != nil {
		return known, nil
	}
	if err := os.MkdirAll(filepath.Join(folder, ".tmp"), 0o700); err != nil {
		return nil, err
	}
	leader := exec.Command("/bin/sh", "-c", reaper, "sh", podEnv+folder)
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := leader.StdinPipe()
	if err == nil {
		err = leader.Start()
	}
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(context.Background())
	p.running[folder] = &pod{ctx: ctx, name: name, folder: folder, group: leader.Process.Pid}
	go func() {
		p.awaitDeletion(namespace, name)
		end()
		_, _ = lifeline.Close(), leader.Wait()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.running, folder)
		_ = os.RemoveAll(folder)
	}()
	return p.running[folder], nil
}

func (p *pods) awaitDeletion(namespace, name string) {
	_ = wait.PollUntilContextCancel(context.Background(), pollEvery, false, func(ctx context.Context) (bool, error) {
		_, err := p.cluster.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
		return apierrors.IsNotFound(err), nil
	})
}
