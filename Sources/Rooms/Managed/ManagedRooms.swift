import Containers
import Crypto
import JSON
import Signals
import Text
import Time

/// The rooms that a backend makes and ends, as every gateway follows them. The leader's part is `EndingTask`.
package final class ManagedRooms {
    package typealias LastStats = Result<JSONObject, Refusal>

    /// Longer than it takes to replace a leader that has frozen.
    private static let longestEnding: Seconds = 30

    let settings: RetainedTable<SettingsRecord>
    let openings: RetainedTable<OpeningRecord>
    weak var task: EndingTask?
    /// The broker has something on their settings' topics that was refused, which is not their end.
    var unreadable: Set<RoomName> = []

    private unowned let hub: Hub

    private let awaitingEnd: Waiters<RoomName, JSONObject>
    private let awaitingClearing: Waiters<RoomName, Void>

    init(of hub: Hub) {
        self.hub = hub
        settings = hub.tables.table(of: SettingsRecord.self)
        openings = hub.tables.table(of: OpeningRecord.self)

        awaitingEnd = Waiters(on: hub.scheduler)
        awaitingClearing = Waiters(on: hub.scheduler)
        settings.observe { [unowned self] in heard($0) }
        settings.onUnreadable = { [unowned self] in
            if unreadable.count < hub.rules.limits.rooms { unreadable.insert($0) }
        }
        openings.observe { [unowned self] in
            if $0.isForeign { task?.doubt($0.key) }
            if $0.value == nil { awaitingClearing.finish($0.key, with: ()) }
        }
    }

    /// Those of a room that has ended stay in force until the tasks have had all that happened in it.
    func settingsInForce(in room: RoomName) -> RoomSettings? {
        if let present = settings[room] { return present }
        guard let opening = openings[room] else { return nil }
        return if case .clearing = opening.phase { nil } else { opening.settings }
    }

    /// The same for every leader that tells of this room's end.
    package func idOfEnding(of room: RoomName) -> String? { openings[room]?.id }

    // MARK: For a backend, in a room that has loaded

    package func put(_ fresh: RoomSettings, for room: RoomName, then answer: @escaping (Result<Void, Refusal>) -> Void)
        throws(Refusal)
    {
        try fresh.checkFits(room, under: hub.rules, now: hub.scheduler.wall)
        try settings.checkRoom(for: room)
        guard isEnding(room) else { return try settings.publish(fresh, for: room, thenHeard: answer) }
        // The new room would otherwise take over the totals and devices of the old one.
        hub.watch(.place(.room(room)))
        awaitingClearing.add(for: room, atMost: Self.longestEnding) { [self] cleared in
            defer { hub.unwatch(.place(.room(room))) }
            do throws(Refusal) {
                guard cleared != nil else {
                    throw .unavailable("no gateway has led to clear away the last room of this name")
                }
                try settings.publish(fresh, for: room, thenHeard: answer)
            } catch {
                answer(.failure(error))
            }
        }
    }

    private func isEnding(_ room: RoomName) -> Bool { settings[room] == nil && openings[room] != nil }

    /// Answers once the leader has cleared it away.
    package func end(_ room: RoomName, then answer: @escaping (LastStats) -> Void) throws(Refusal) {
        try hub.rules.checkIsManaged(room)
        if settings[room] == nil, case .clearing(let lastStats) = openings[room]?.phase {
            return answer(.success(lastStats))
        }
        if !isEnding(room) { try hub.checkExists(.room(room)) }
        var unanswered = Optional(answer)
        try settings.publish(
            nil, for: room, .confirmed { if case .failure(let reason) = $0 { unanswered.take()?(.failure(reason)) } })
        hub.watch(.place(.room(room)))
        awaitingEnd.add(for: room, atMost: Self.longestEnding) { [hub] stats in
            hub.unwatch(.place(.room(room)))
            let silence = Refusal.unavailable("the room has ended, but no gateway has led since to give its last stats")
            unanswered.take()?(stats.map(LastStats.success) ?? .failure(silence))
        }
    }

    // MARK: Following the broker

    func tick() {

        awaitingEnd.tick()
        awaitingClearing.tick()
    }

    func heardLastStats(_ stats: JSONObject, of room: RoomName) { awaitingEnd.finish(room, with: stats) }

    private func heard(_ change: RetainedTable<SettingsRecord>.Change) {
        let room = change.key
        unreadable.remove(room)
        guard change.value != change.oldValue, hub.rules.isManaged(room) else { return }
        // Settings also go when this gateway stops hearing their room.
        let isKnown = hub.isLoaded(.place(.room(room)))
        if change.value == nil, isKnown { return close(room) }
        if hub.isLoaded(.everything) { noteOpening(of: room) }
        if isKnown { hub.followSettings(of: room) }
        hub.roomList.review(room)

    }

    func noteOpening(of room: RoomName) {
        guard let present = settings[room], hub.rules.isManaged(room), openings[room]?.phase ?? .open == .open else {
            return
        }
        let id = openings[room]?.id ?? randomBytes(12).base64URL
        openings.set(OpeningRecord.Value(id: id, settings: present), for: room)
    }

    func close(_ room: RoomName) {
        if var opening = openings[room], opening.phase == .open {
            opening.phase = .ending
            openings.set(opening, for: room)
        }
        hub.empty(room)
        task?.review(room)
    }
}
