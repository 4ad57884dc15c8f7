import Net
import Testing

@Suite("A WebSocket heartbeat") struct WebSocketHeartbeatTests {
    @Test("A silent socket is pinged once, and then closed")
    func silent() {
        var heartbeat = WebSocketHeartbeat()
        let actions = [119, 120, 149, 150].map {
            heartbeat.timePassed(to: $0, lastHeard: 0, pingAfter: 120, answerWithin: 30)
        }
        #expect(actions == [nil, .sendPing, nil, .disconnect])
    }

    @Test("A socket that answers gets the whole silence again")
    func answered() {
        var heartbeat = WebSocketHeartbeat()
        #expect(heartbeat.timePassed(to: 120, lastHeard: 0, pingAfter: 120, answerWithin: 30) == .sendPing)
        let actions = [150, 240, 241].map {
            heartbeat.timePassed(to: $0, lastHeard: 121, pingAfter: 120, answerWithin: 30)
        }
        #expect(actions == [nil, nil, .sendPing])
    }

    @Test("A stalled gateway pings before it gives up")
    func stalled() {
        var heartbeat = WebSocketHeartbeat()
        #expect(heartbeat.timePassed(to: 1000, lastHeard: 0, pingAfter: 120, answerWithin: 30) == .sendPing)
    }
}
