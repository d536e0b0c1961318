package e2b

import (
	"context"
	"encoding/json"
	"net/http"

	"connectrpc.com/connect"
)

// maxMessage bounds a procedure's request, of which input for a command is the largest.
const maxMessage = 16 << 20

// addProcedures adds the calls that the SDKs make over the Connect protocol, always in JSON.
func (s *server) addProcedures(mux *http.ServeMux) {
	const process, filesystem = "/process.Process/", "/filesystem.Filesystem/"
	for path, handler := range map[string]func(procedure string) http.Handler{
		process + "Start": streaming(startProcess), process + "Connect": streaming(followProcess), process + "List": unary(listProcesses),
		process + "SendInput": unary(sendInput), process + "CloseStdin": unary(closeStdin), process + "SendSignal": unary(sendSignal),
		process + "Update": unary(resize),

		filesystem + "Stat": unary(stat), filesystem + "ListDir": unary(listFolder), filesystem + "MakeDir": unary(makeFolder),
		filesystem + "Move": unary(move), filesystem + "Remove": unary(remove),
		filesystem + "WatchDir":      streaming(func(context.Context, *sandbox, *empty, eventSink) error { return errNoWatching }),
		filesystem + "CreateWatcher": unary(func(context.Context, *sandbox, *empty) (*empty, error) { return nil, errNoWatching }),
	} {
		procedure := handler(path)
		mux.HandleFunc("POST "+base+path, func(w http.ResponseWriter, r *http.Request) {
			box, err := s.open(r)
			if err != nil {
				_ = connect.NewErrorWriter(options...).Write(w, r, asConnectError(err))
				return
			}
			procedure.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), sandboxKey{}, box)))
		})
	}
}

var errNoWatching = notServed("watching a folder: list it from time to time")

type empty struct{}

type sandboxKey struct{}

func sandboxOf(ctx context.Context) *sandbox {
	box, _ := ctx.Value(sandboxKey{}).(*sandbox)
	return box
}

var options = []connect.HandlerOption{
	connect.WithCodec(plainJSON("json")), connect.WithCodec(plainJSON("json; charset=utf-8")),
	connect.WithReadMaxBytes(maxMessage), connect.WithCompressMinBytes(maxMessage),
}

func unary[Request, Response any](serve func(context.Context, *sandbox, *Request) (*Response, error)) func(string) http.Handler {
	return func(procedure string) http.Handler {
		return connect.NewUnaryHandlerSimple(procedure, func(ctx context.Context, r *Request) (*Response, error) {
			response, err := serve(ctx, sandboxOf(ctx), r)
			return response, asConnectError(err)
		}, options...)
	}
}

type eventSink = *connect.ServerStream[processResponse]

func streaming[Request any](serve func(context.Context, *sandbox, *Request, eventSink) error) func(string) http.Handler {
	return func(procedure string) http.Handler {
		return connect.NewServerStreamHandlerSimple(procedure, func(ctx context.Context, r *Request, sink eventSink) error {
			return asConnectError(serve(ctx, sandboxOf(ctx), r, sink))
		}, options...)
	}
}

// plainJSON is a connect.Codec, under its name, for structs that have the JSON form of E2B's protobuf messages.
type plainJSON string

func (c plainJSON) Name() string                           { return string(c) }
func (plainJSON) Marshal(message any) ([]byte, error)      { return json.Marshal(message) }
func (plainJSON) Unmarshal(data []byte, message any) error { return json.Unmarshal(data, message) }
