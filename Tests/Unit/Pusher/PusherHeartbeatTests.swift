import Testing

@testable import Pusher

@Suite("A Pusher heartbeat") struct PusherHeartbeatTests {
    @Test("A silent socket is pinged once, and then closed")
    func silent() {
        var heartbeat = Heartbeat()
        let actions = [119, 120, 149, 150].map { heartbeat.timePassed(to: $0, lastHeard: 0, app: .example) }
        #expect(actions == [nil, .sendPing, nil, .disconnect])
    }

    @Test("A socket that answers gets the whole silence again")
    func answered() {
        var heartbeat = Heartbeat()
        #expect(heartbeat.timePassed(to: 120, lastHeard: 0, app: .example) == .sendPing)
        let actions = [150, 240, 241].map { heartbeat.timePassed(to: $0, lastHeard: 121, app: .example) }
        #expect(actions == [nil, nil, .sendPing])
    }

    @Test("A stalled gateway pings before it gives up")
    func stalled() {
        var heartbeat = Heartbeat()
        #expect(heartbeat.timePassed(to: 1000, lastHeard: 0, app: .example) == .sendPing)
    }
}
