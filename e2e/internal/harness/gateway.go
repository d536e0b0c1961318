package harness

import (
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// GatewayURLs returns two URLs of the gateway, which are two replicas' if those have their own. For a gateway with no
// address it opens a port on the hub's nodes until the test ends.
func (e *Env) GatewayURLs() [2]string {
	e.T.Helper()
	if points := e.AccessPoints(); points[0].Spec.Address != "" {
		return [2]string{points[0].Spec.Address, points[len(points)-1].Spec.Address}
	}
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: SystemNamespace, Name: e.Namespace}, Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeNodePort, Selector: map[string]string{"app.kubernetes.io/component": "gateway"},
		Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromString("http")}},
	}}
	var nodes corev1.NodeList
	e.Must(e.Hub.List(e.Ctx, &nodes))
	e.Must(e.Hub.Create(e.Ctx, service))
	e.T.Cleanup(func() { e.Must(e.Hub.Delete(e.Ctx, service)) })
	url := fmt.Sprintf("http://%s:%d", nodes.Items[0].Status.Addresses[0].Address, service.Spec.Ports[0].NodePort)
	e.Eventually("the gateway to answer at "+url, func() error {
		response, err := http.Get(url)
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
	return [2]string{url, url}
}
