package chrome_test

import (
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/chrome"
)

func TestPageCannotReachAnotherPrivateAddress(t *testing.T) {
	f := start(t, chrome.Options{WaitFor: "#done"})
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	var connections, packets atomic.Int32
	var listeners sync.WaitGroup
	listeners.Go(func() {
		for conn, err := tcp.Accept(); err == nil; conn, err = tcp.Accept() {
			connections.Add(1)
			assert.NoError(t, conn.Close())
		}
	})
	listeners.Go(func() {
		for buf := make([]byte, 2048); ; packets.Add(1) {
			if _, _, err := udp.ReadFrom(buf); err != nil {
				return
			}
		}
	})

	other := "http://" + tcp.Addr().String() + "/"
	s := serve(t, crawlertest.Site{
		"/bounce":    {Redirect: other},
		"/worker.js": typed("text/javascript", fmt.Sprintf(`fetch(%q).catch(() => postMessage(0))`, other)),
		"/": script(fmt.Sprintf(`const other = %q, udp = %q, tcp = %q;
			document.body.insertAdjacentHTML("beforeend", "<img src=@><iframe src=@></iframe><link rel=preconnect href=@><link rel=prefetch href=@>".replaceAll("@", other));
			navigator.sendBeacon(other);
			window.open(other);
			const peer = new RTCPeerConnection({iceServers: [{urls: "stun:" + udp}, {urls: "turn:" + tcp + "?transport=tcp", username: "u", credential: "c"}]});
			peer.createDataChannel("d");
			await peer.setLocalDescription();
			await Promise.allSettled([
				fetch(other, {mode: "no-cors"}), fetch("/bounce", {mode: "no-cors"}), import(other),
				new Promise(r => new WebSocket("ws://" + tcp).onerror = r),
				new Promise(r => new Worker("/worker.js").onmessage = r),
				new Promise(r => setTimeout(r, 500)),
			]);
			return "tried"`, other, udp.LocalAddr(), tcp.Addr())),
	})
	assert.Equal(t, "tried", selectText(t, get(t, f, s.URL), "#done"))
	assert.NotNil(t, s.header("GET /bounce"), "the page's own address is open to it")

	require.NoError(t, tcp.Close())
	require.NoError(t, udp.Close())
	listeners.Wait()
	assert.Zero(t, connections.Load())
	assert.Zero(t, packets.Load())
}
