import Testing

@testable import Pusher

@Suite("When changes become webhooks") struct WebhookScheduleTests {
    private let orders = ChannelName.named("orders")
    private var occupancy: WebhookSchedule.Subject { .occupancy(orders) }

    private func leader() -> WebhookSchedule {
        var schedule = WebhookSchedule()
        _ = schedule.leadershipChanged(to: true, isReady: true, at: 0)
        return schedule
    }

    @Test("An arrival is told at once, and a departure after three seconds")
    func delay() {
        var schedule = leader()
        #expect(schedule.changed(occupancy, from: 0, to: 1, at: 0) == [WebhookEvent(.channelOccupied, orders)])
        #expect(schedule.changed(occupancy, from: 1, to: 0, at: 1) == [])
        #expect(schedule.timePassed(to: 3.9, isReady: true) == [])
        #expect(schedule.timePassed(to: 4, isReady: true) == [WebhookEvent(.channelVacated, orders)])
        #expect(schedule.timePassed(to: 9, isReady: true) == [])
    }

    @Test("A return within the delay cancels both webhooks")
    func cancellation() {
        var schedule = leader()
        #expect(schedule.changed(.member(orders, .anonymous), from: 1, to: 0, at: 0) == [])
        #expect(schedule.changed(.member(orders, .anonymous), from: 0, to: 1, at: 2.9) == [])
        #expect(schedule.timePassed(to: 9, isReady: true) == [])
    }

    @Test("A count that keeps changing is told once a second")
    func counts() {
        var schedule = leader()
        for count in 0..<50 { #expect(schedule.changed(.count(orders), from: count, to: count + 1, at: 0) == []) }
        let told = WebhookEvent(.subscriptionCount, orders, ["subscription_count": 50])
        #expect(schedule.timePassed(to: 1, isReady: true) == [told])
    }

    @Test("A new leader tells the departures that were waiting, and nothing older")
    func handover() {
        var schedule = WebhookSchedule()
        #expect(schedule.changed(.occupancy(.named("stays")), from: 0, to: 1, at: 0) == [])
        #expect(schedule.changed(.occupancy(.named("went")), from: 1, to: 0, at: 0) == [])
        #expect(schedule.changed(occupancy, from: 1, to: 0, at: 2) == [])
        #expect(schedule.timePassed(to: 3, isReady: true) == [])
        #expect(schedule.leadershipChanged(to: true, isReady: true, at: 4) == [])
        #expect(schedule.timePassed(to: 5, isReady: true) == [WebhookEvent(.channelVacated, orders)])
    }

    @Test("What changed without the broker is told, unless another gateway has led", arguments: [1.0, 5.0])
    func outage(leadsAfter wait: Double) {
        var schedule = leader()
        _ = schedule.leadershipChanged(to: false, isReady: false, at: 1)
        #expect(schedule.changed(occupancy, from: 0, to: 1, at: 2) == [])
        #expect(schedule.timePassed(to: 50, isReady: false) == [])
        #expect(schedule.timePassed(to: 60, isReady: true) == [])
        #expect(schedule.timePassed(to: 60 + wait, isReady: true) == [])
        let told = schedule.leadershipChanged(to: true, isReady: true, at: 60 + wait)
        #expect(told.map(\.kind) == (wait < 2 ? [.channelOccupied] : []))
    }

    @Test("A cache miss is news once in five seconds")
    func misses() {
        var misses = RecentMisses()
        #expect([0, 4.9, 5].map { misses.isNews(orders, at: $0) } == [true, false, true])
    }
}
