import Testing

@testable import Pusher

@Suite("Telling Pusher subscribers their number") struct PusherCountThrottleTests {
    private let channel = ChannelName.named("a")

    @Test("Up to 100 subscribers are told of each change")
    func few() {
        var throttle = CountThrottle()
        for count in 1...100 { #expect(throttle.changed(channel, to: count, at: 0) == true) }
        #expect(throttle.isIdle)
    }

    @Test("A crowd is told every 5 seconds, and of the last change too")
    func crowd() {
        var throttle = CountThrottle()
        #expect(throttle.changed(channel, to: 101, at: 0) == true)
        #expect(throttle.changed(channel, to: 102, at: 1) == false)
        #expect(throttle.timePassed(to: 4.9) == [])
        #expect(throttle.timePassed(to: 5) == [channel])
        #expect(throttle.changed(channel, to: 103, at: 6) == false)
        #expect(throttle.timePassed(to: 10) == [channel])
        #expect(throttle.timePassed(to: 15) == [])
        #expect(throttle.isIdle)
    }

    @Test("A crowd that shrinks is told at once")
    func shrinking() {
        var throttle = CountThrottle()
        for count in [101, 102] { _ = throttle.changed(channel, to: count, at: 0) }
        #expect(throttle.changed(channel, to: 100, at: 1) == true)
        #expect(throttle.timePassed(to: 5) == [])
    }
}
