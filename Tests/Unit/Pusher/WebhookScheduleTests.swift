import Testing

@testable import Pusher

@Suite("When changes become webhooks") struct WebhookScheduleTests {
    private let orders = ChannelName.named("orders")
    private var occupancy: WebhookSchedule.Matter { .occupancy(orders) }

    @Test("An arrival is told at once, and a departure after three seconds")
    func delay() {
        var schedule = WebhookSchedule()
        schedule.changed(occupancy, from: 0, to: 1, at: 0)
        #expect(schedule.takeDue(at: 0) == [WebhookEvent(.channelOccupied, orders)])
        schedule.changed(occupancy, from: 1, to: 0, at: 1)
        #expect(schedule.takeDue(at: 3.9) == [])
        #expect(schedule.takeDue(at: 4) == [WebhookEvent(.channelVacated, orders)])
        #expect(schedule.takeDue(at: 9) == [])
    }

    @Test("A return within the delay cancels both webhooks")
    func cancellation() {
        var schedule = WebhookSchedule()
        schedule.changed(.member(orders, .anonymous), from: 1, to: 0, at: 0)
        schedule.changed(.member(orders, .anonymous), from: 0, to: 1, at: 2.9)
        #expect(schedule.takeDue(at: 9) == [])
    }

    @Test("A count that keeps changing is told once a second")
    func counts() {
        var schedule = WebhookSchedule()
        for count in 0..<50 { schedule.changed(.count(orders), from: count, to: count + 1, at: 0) }
        #expect(schedule.takeDue(at: 0.9) == [])
        #expect(schedule.takeDue(at: 1) == [WebhookEvent(.subscriptionCount, orders, ["subscription_count": 50])])
    }

    @Test("What changed while nobody took it is told in order, less what has changed back")
    func outage() {
        var schedule = WebhookSchedule()
        schedule.changed(.occupancy(.named("went")), from: 1, to: 0, at: 0)
        schedule.changed(.occupancy(.named("brief")), from: 0, to: 1, at: 1)
        schedule.changed(occupancy, from: 0, to: 1, at: 2)
        schedule.changed(.occupancy(.named("brief")), from: 1, to: 0, at: 30)
        #expect(
            schedule.takeDue(at: 60) == [
                WebhookEvent(.channelVacated, .named("went")), WebhookEvent(.channelOccupied, orders),
            ])
    }

    @Test("A cache miss is news once in five seconds")
    func misses() {
        var misses = RecentMisses()
        #expect([0, 4.9, 5].map { misses.isNews(orders, at: $0) } == [true, false, true])
    }
}
