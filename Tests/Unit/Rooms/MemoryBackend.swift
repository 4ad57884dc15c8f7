import MQTT
import Signals
import Text
import Time

@testable import Rooms

/// The backend of a lone gateway whose broker never fails: what is published comes back at the end of the turn.
final class MemoryBackend: Backend {
    weak var listener: (any BackendListener)?
    /// What a limit would make `publish` and `claim` throw.
    var refusal: Refusal?
    private(set) var published: [Outgoing] = []
    private(set) var reports: [Refusal] = []
    private(set) var claims: [Place: Set<UserID>] = [:]
    private(set) var records: [DoorRecord] = []
    private(set) var watched: [Scope: Int] = [:]
    /// What the tables have written, in order.
    private(set) var written: [Publication] = []
    /// While it is set, what the tables write never arrives.
    var losesWrites = false
    var isSettled = true
    var hasSuccessor = false
    var isRosterComplete = true
    let backpressure = Backpressure()
    /// What inputs have said, in order, and what the broker would have of that.
    private(set) var relayed: [Relayed] = []
    var inputClaims: [String: [RoomUser: Signal]] = [:]
    private var positions: [RoomUser: KnownPosition] = [:]
    private let scheduler: any Scheduler

    init(scheduler: any Scheduler) { self.scheduler = scheduler }

    /// As if a device or another gateway had caused it.
    func announce(_ event: BackendEvent) { scheduler.atEndOfTurn { self.listener?.hear(event) } }

    /// The same for a signal of any kind.
    func announce(_ signal: Signal, in room: RoomName, except socket: String? = nil) {
        switch signal.body {
        case .like, .reaction: announce(.signal(signal, room, except: socket))
        case .location(.some): announce(.moved(SharedSignal(signal), room, except: socket))
        case .location(nil):
            announce(.positionEnded(RoomUser(signal.user, in: room)))
            announce(.positionWithdrawn(RoomUser(signal.user, in: room)))
        case .presence(online: true): announce(.present(SharedSignal(signal), .room(room)))
        case .presence(online: false): announce(.absent(signal.user, .room(room)))
        }
    }

    func retain(_ record: DoorRecord, by writer: TableMessage.Writer = .person) {
        records.removeAll { $0.address == record.address && $0.path == record.path }
        if !record.payload.isEmpty { records.append(record) }
        announce(record, by: writer)
    }

    private func announce(_ record: DoorRecord, by writer: TableMessage.Writer) {
        let topic = DoorRecordRow.topic(of: RecordKey(address: record.address, path: record.path))
        let message = Publication(topic, record.payload, retained: true, expiry: record.lifetime)
        announce(.record(record, TableMessage(message, by: writer)))
    }

    func confirm(_ inquiry: Inquiry, then work: @escaping () -> Void) { work() }

    func watch(_ scope: Scope) { watched[scope, default: 0] += 1 }

    func unwatch(_ scope: Scope) { watched[scope] = watched[scope] == 1 ? nil : watched[scope, default: 0] - 1 }

    func hears(_ scope: Scope) -> Bool { true }

    func survey(_ room: RoomName, for user: UserID?, then work: @escaping ([Publication]) -> Void) {
        scheduler.atEndOfTurn { work([]) }
    }

    func forget(_ key: RoomUser) { announce(.absent(key.user, .room(key.room))) }

    func empty(_ room: RoomName, members: [UserID]) { for user in members { announce(.absent(user, .room(room))) } }

    func ask(_ question: Publication) {}

    func answer(_ question: Publication, with payload: Bytes) {}

    func publish(_ message: Outgoing, in place: Place?, _ delivery: Delivery) throws(Refusal) {
        if let refusal { throw refusal }
        published.append(message)
        switch message {
        case .signal(let signal, let room, let socket): announce(signal, in: room, except: socket)
        case .report(let signal, let room, _, _): announce(signal, in: room)
        case .event(var event):
            event.isByGateway = true
            announce(.doorEvent(event))
        case .record(let record): retain(record, by: .thisRun)
        case .plain(let message): announce(.table(TableMessage(message, by: .person)))
        }
        if case .confirmed(let answer) = delivery { scheduler.atEndOfTurn { answer(.success(())) } }
    }

    func retain(_ message: Publication, in place: Place?, then done: (() -> Void)?) {
        guard !losesWrites else { return }
        written.append(message)
        guard message.topic.matches(filter: DoorRecordRow.filter), let key = try? DoorRecordRow.key(of: message.topic)
        else { return announce(.table(TableMessage(message, by: .thisRun))) }
        let path = key.path.map(\.text)
        retain(
            DoorRecord(address: key.address, path: path, payload: message.payload, lifetime: message.expiry),
            by: .thisRun)
    }

    func report(_ refusal: Refusal, on topic: String) { reports.append(refusal) }

    func report(_ refusal: Refusal, onForeign topic: String) { reports.append(refusal) }

    func warn(_ reason: Refusal, about topic: String) { reports.append(reason) }

    func reportLostState() {}

    func relay(_ message: Relayed, in room: RoomName, from origin: TaskFeed.Origin?) {
        relayed.append(message)
        switch message {
        case .press(let press): announce(press, in: room)
        case .late(let fix): announce(.late(fix, room))
        case .fix(let fix, let needsMember, _):
            let known = KnownPosition(LastFix(fix, isShown: true), needsMember: needsMember)
            positions[RoomUser(fix.user, in: room)] = fix.position == nil ? nil : known
            announce(fix, in: room)
        case .claim(let presence, let input, _):
            inputClaims[input, default: [:]][RoomUser(presence.user, in: room)] = presence
            announce(presence, in: room)
        case .withdrawal(let user, let input):
            let key = RoomUser(user, in: room)
            inputClaims[input]?[key] = nil
            guard inputClaims.values.allSatisfy({ $0[key] == nil }) else { return }
            positions[key]?.fix.isShown = false
            announce(.absent(user, .room(room)))
        }
    }

    func claims(ofInput name: String) -> AnySequence<(room: RoomName, presence: Signal)> {
        AnySequence(inputClaims[name, default: [:]].map { (room: $0.key.room, presence: $0.value) })
    }

    func lastPosition(of key: RoomUser) -> KnownPosition? { positions[key] }

    func instant(ofPosition key: RoomUser) -> Seconds? { nil }

    func claim(_ member: SharedSignal, in place: Place) throws(Refusal) {
        if let refusal { throw refusal }
        if claims[place, default: []].insert(member.signal.user).inserted { announce(.present(member, place)) }
        announce(.claimed(member.signal.user, place))
    }

    func release(_ user: UserID, in place: Place, _ departure: Departure) {
        if claims[place]?.remove(user) != nil { announce(.absent(user, place)) }
    }

    func abandonPosition(of key: RoomUser) { announce(.positionEnded(key)) }

    func setSubscriberCount(_ count: Int, at address: DoorAddress) { announce(.subscribers(address, count: count)) }

    func subscribersElsewhere(at address: DoorAddress) -> Int { 0 }

    func replayRecords(of door: DoorID, in folder: String) {
        for record in records where record.address.door == door && record.path.first == folder {
            announce(record, by: .unknown)
        }
    }

    func report(_ refusal: Refusal, at address: DoorAddress, path: [String], isFromApp: Bool) {
        reports.append(refusal)
    }
}
