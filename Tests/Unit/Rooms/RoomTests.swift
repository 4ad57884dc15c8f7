import Rooms
import Signals
import Testing

/// Notes each event in a few words.
final class Diary: RoomListener, RoomObserver {
    private var entries: [String] = []

    func take() -> [String] {
        defer { entries = [] }
        return entries
    }

    func hear(_ event: RoomEvent, through handle: RoomHandle) { hear(event, in: handle.place) }

    func hear(_ event: RoomEvent, in place: Place) {
        switch event {
        case .like(let signal, _): entries.append("like \(signal.user)")
        case .reaction(let signal, _): entries.append("reaction \(signal.user)")
        case .moved(let signal, _): entries.append("moved \(signal.user)")
        case .positionEnded(let user, let isLeaving):
            entries.append("ended \(user)" + (isLeaving ? " and leaving" : ""))
        case .joined(let member): entries.append("joined \(member.user)")
        case .left(let member): entries.append("left \(member.user)")
        case .doorEvent(let event): entries.append("event \(event.name)")
        case .record(let record): entries.append("record \(record.path[0])")
        case .subscribers(_, _, let count): entries.append("subscribers \(count)")
        case .zone(let crossing): entries.append("zone \(crossing.fieldsForApps.text)")
        case .seen, .announcement, .task: break
        case .stats(let score): entries.append("stats \(score.fields.text)")
        }
    }
}

@Suite struct RoomTests {
    private let diary = Diary()
    private let ana = Signal(.presence(online: true), user: UserID("ana")!)

    private func yaml(_ lists: String = "", room: String = "") -> String {
        "socketio:\nrooms: { lobby: { socketio: { events: [chat], \(lists) }, \(room) } }"
    }

    private func open(_ gateway: MemoryGateway) -> RoomHandle {
        gateway.hub.open(.room(.lobby), as: .socketio, listener: diary)
    }

    private func addVan(to gateway: MemoryGateway) throws {
        try gateway.device("van", .presence, "online")
        try gateway.device("van", .location, "1,2")
    }

    @Test("A handle hears its own room and its own door, until it is closed")
    func ownRoom() throws {
        let gateway = try MemoryGateway(yaml() + "\npusher: { app_id: 1, key: k, secret: s }")
        let handle = open(gateway)
        try gateway.device("near", .like)
        try gateway.device("far", .like, in: "yard")
        for door in [DoorID.pusher, .socketio] {
            gateway.backend.announce(
                .doorEvent(DoorEvent(address: DoorAddress(door, "lobby"), name: "chat", payload: [])))
        }
        gateway.settle()
        handle.close()
        try gateway.device("late", .like)
        #expect(diary.take() == ["like near", "event chat"])
    }

    @Test("A room that is not loaded is not empty, and what loading finds comes as events")
    func loading() throws {
        let gateway = try MemoryGateway(yaml(), standing: .unready)
        let handle = open(gateway)
        try addVan(to: gateway)
        try gateway.device("van", .like)
        #expect(handle.state == nil && gateway.hub.state(of: .room(.lobby)) == nil)
        #expect(diary.take() == ["like van"])
        gateway.become(.following)
        #expect(diary.take() == ["joined van", "moved van"])
        #expect(gateway.hub.state(of: .room(RoomName("yard")!))?.members == [])

        gateway.become(.unready)
        #expect(handle.state?.memberCount == 1)
    }

    @Test(
        "A position ends with its user, in an event that even an app without presence hears",
        arguments: [
            ("", ["ended van and leaving", "left van"]), ("receive: location", ["ended van"]),
            ("receive: presence", ["left van"]),
        ])
    func leaving(lists: String, heard: [String]) throws {
        let gateway = try MemoryGateway(yaml(lists))
        try addVan(to: gateway)
        let handle = open(gateway)
        try gateway.device("van", .presence, "offline")
        #expect(diary.take() == heard)
        #expect(handle.state?.positions == [])
    }

    @Test("What the send list lacks is refused with the cause, as is what a limit refuses")
    func sending() throws {
        let gateway = try MemoryGateway(yaml("send: reaction"))
        let handle = open(gateway)
        #expect(
            #expect(throws: Refusal.self) { try handle.send(Signal(.like(), user: ana.user), .queued) }?.cause
                == .forbidden)
        gateway.backend.refusal = .unavailable("full")
        #expect(throws: Refusal.unavailable("full")) {
            try handle.send(Signal(.reaction(emoji: "🎉"), user: ana.user), .queued)
        }
        #expect(gateway.backend.published == [])
    }

    @Test("One claim serves all of a user's sockets, and one that has left is never admitted")
    func memberships() throws {
        let gateway = try MemoryGateway(yaml())
        let handle = open(gateway)
        var admitted: [Int] = []
        let tabs = try (1...3).map { tab in
            try handle.join(as: ana) {
                admitted.append(tab)
            } refused: { _ in
            }
        }
        tabs[1].leave()
        #expect(admitted == [])
        gateway.settle()
        tabs[0].leave()
        gateway.settle()
        #expect(admitted == [1, 3] && diary.take() == ["joined ana"])
        tabs[2].leave()
        gateway.settle()
        #expect(diary.take() == ["left ana"])
    }

    @Test(
        "Those who are in a room follow a new receive list",
        arguments: [
            ("like", "[presence, location]", ["joined van", "moved van"]),
            ("[presence, location]", "like", ["ended van and leaving", "left van"]),
            ("[presence, location]", "location", ["left van", "moved van"]),
            ("[presence, location]", "presence", ["ended van"]), ("location", "[like, location]", []),
        ])
    func newReceiveList(old: String, new: String, heard: [String]) throws {
        let gateway = try MemoryGateway(yaml("receive: \(old)"))
        try addVan(to: gateway)
        _ = open(gateway)
        try gateway.reload(yaml("receive: \(new)"))
        #expect(diary.take() == heard)
    }

    @Test("A member is claimed and released as the send list gains and loses presence")
    func newSendList() throws {
        let gateway = try MemoryGateway(yaml("send: like"))
        let membership = try open(gateway).join(as: ana, admitted: {}, refused: { _ in })
        for (list, heard) in [("like", []), ("presence", ["joined ana"]), ("like", ["left ana"])] {
            try gateway.reload(yaml("send: \(list)"))
            #expect(diary.take() == heard)
        }
        #expect(membership.roster.map(\.user) == [ana.user])
    }

    @Test("A follower knows one user's position and nothing else, whatever the receive list")
    func following() throws {
        let gateway = try MemoryGateway(yaml("receive: []"))
        var view = FollowerView(of: UserID("van")!)
        view.showsPresence = false
        let handle = gateway.hub.follow(view, in: .lobby, as: .socketio, listener: diary)
        try addVan(to: gateway)
        try gateway.device("other", .location, "3,4")
        #expect(handle.state?.positions.map(\.user.text) == ["van"] && handle.state?.members == [])
        try gateway.device("van", .presence, "offline")
        #expect(diary.take() == ["moved van", "ended van"])
    }

    @Test("A crowd is thinned for a door, and not for an observer")
    func crowd() throws {
        let gateway = try MemoryGateway(yaml(room: "crowd: { rate: 8 }"))
        let observer = Diary()
        gateway.hub.observeAll(observer)
        _ = open(gateway)
        for _ in 0..<100 { try gateway.device("fan", .like) }
        gateway.advance(by: 0.75)
        #expect((2...8).contains(diary.take().count) && observer.take().count == 100)
    }

    @Test("The census counts what rooms hold, and returns to nothing")
    func census() throws {
        let gateway = try MemoryGateway(yaml())
        try addVan(to: gateway)
        try gateway.device("boat", .location, "1,2", in: "sea")
        var census = gateway.hub.census
        #expect((census.occupiedRooms, census.members, census.positions) == (2, 1, 2))
        try gateway.device("van", .presence, "offline")
        try gateway.device("boat", .location, "", in: "sea")
        census = gateway.hub.census
        #expect((census.occupiedRooms, census.members, census.positions) == (0, 0, 0))
    }
}
