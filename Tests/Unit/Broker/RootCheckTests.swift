import MQTT
import Testing
import Text

@testable import BrokerProtocol

@Suite("The check of a root before a run")
struct RootCheckTests {
    private static let topics = Topics(root: "live")
    private let run = RunID(level: "@old")!

    private func check(appID: String? = "1") -> RootCheck { RootCheck(RootIdentity(appID: appID), topics: Self.topics) }

    private func heartbeat(_ fields: String = "", expiry: Int? = 15) -> Publication {
        Publication("live/_gateways/old", Bytes(#"{"run":"old"\#(fields)}"#), expiry: expiry)
    }

    private func record(_ id: String) -> Publication { Publication("live/_gateways/_tables/app_id", Bytes(id)) }

    @Test("Another protocol, or none, or another app is a conflict")
    func conflicts() {
        let cases: [(fields: String, conflict: RootConflict?)] = [
            ("", .otherProtocol(run, nil)),
            (#","protocol":2,"app_id":"1""#, .otherProtocol(run, 2)),
            (#","protocol":"1""#, .otherProtocol(run, nil)),
            (#","protocol":1,"app_id":"2""#, .otherApp(run, "2")),
            (#","protocol":1,"app_id":"1""#, nil),
            (#","protocol":1"#, nil),
        ]
        for (fields, conflict) in cases {
            var check = check()
            check.heard(heartbeat(fields), at: 0)
            #expect(check.conflict == conflict, "\(fields)")
        }
    }

    @Test("A payload that is no heartbeat holds nobody up", arguments: ["{}", "x", #"{"run":"another"}"#])
    func junk(payload: String) {
        var check = check()
        check.heard(Publication("live/_gateways/old", Bytes(payload)), at: 0)
        #expect(check.conflict == nil)
    }

    @Test("A gateway without Pusher belongs with any app")
    func noApp() {
        var check = check(appID: nil)
        check.heard(heartbeat(#","protocol":1,"app_id":"2""#), at: 0)
        check.heard(record("2"), at: 0)
        #expect(check.conflict == nil)
    }

    @Test(
        "A silent run's heartbeat is deleted once it would have expired",
        arguments: [(4, 4), (nil, 15), (900, 15)] as [(Int?, Double)])
    func leftover(expiry: Int?, wait: Double) {
        var check = check()
        check.heard(heartbeat(expiry: expiry), at: 0)
        #expect(check.timePassed(to: wait - 0.1).isEmpty)
        #expect(check.conflict != nil)
        #expect(check.timePassed(to: wait) == [.deletion(of: "live/_gateways/old")])
        #expect(check.conflict == nil)
    }

    @Test("Each heartbeat prolongs the wait, and a will leaves its gateway time to reconnect")
    func living() {
        var check = check()
        for time in stride(from: 0.0, through: 100, by: 5) {
            #expect(check.timePassed(to: time).isEmpty)
            check.heard(heartbeat(), at: time)
        }
        check.heard(.deletion(of: "live/_gateways/old"), at: 101)
        #expect(check.timePassed(to: 105.9).isEmpty)
        #expect(check.timePassed(to: 106).count == 1)
    }

    @Test("A record holds until it is changed or deleted", arguments: ["1", ""])
    func changedRecord(payload: String) {
        var check = check()
        check.heard(record("2"), at: 0)
        _ = check.timePassed(to: 1e6)
        #expect(check.conflict == .recordedApp("2"))
        check.heard(record(payload), at: 1e6)
        #expect(check.conflict == nil)
    }

    @Test("A broker that comes back empty frees the root only after the others have had time to return")
    func emptyBroker() {
        for message in [record("2"), heartbeat()] {
            var check = check()
            check.heard(message, at: 0)
            check.connected(at: 60)
            _ = check.timePassed(to: 64.9)
            #expect(check.conflict != nil)
            _ = check.timePassed(to: 65)
            #expect(check.conflict == nil)
        }
    }
}
