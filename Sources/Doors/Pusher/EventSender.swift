import Formats
import JSON
import Rooms
import Signals
import Text

/// From apps to the rooms: an event goes as the signal that it is, or else as itself.
struct EventSender {
    /// One of several events, which a room has turned down for its user's sake.
    struct Dropped: JSONRepresentable {
        let index: Int
        let channel: ChannelName
        let reason: Refusal

        var json: JSONValue { .object(["index": index, "channel": channel, "reason": reason.description]) }
    }

    private let context: PusherContext

    init(_ context: PusherContext) { self.context = context }

    /// For a socket, which waits for no answer.
    func queue(_ event: ChannelEvent, by speaker: Speaker, from address: ClientAddress) throws(Refusal) {
        try checkClientEvent(event)
        let kind = channels.signal(ofClientEvent: event.name, on: event.channel)
        if kind == nil { try checkIsListed(event) }
        // A socket that nobody has named was still signed for by the backend, so only its signals are a guest's.
        if speaker.isGuest, kind != nil || event.user != nil {
            try context.settings.limits.check(guestSize: event.data.utf8.count)
        }
        var event = event
        if kind != nil { event.user = speaker.user }
        var signal = kind.flatMap { self.signal($0, in: event) }
        if kind == .like, signal == nil { signal = Signal(.like(), user: speaker.user, door: .pusher) }
        try context.hub.visit(channels.home(of: event.channel), as: .pusher) { room throws(Refusal) in
            guard var signal else {
                return try room.send(event.doorEvent, from: address, byGuest: speaker.isGuest, .queued)
            }
            speaker.putName(to: &signal)
            let isUsual = channels.signal(named: event.name, on: event.channel) != nil
            let origin = event.except.map { SignalOrigin(socket: $0, channel: isUsual ? nil : event.channel) }
            try room.send(signal, from: address, except: origin?.text, .queued)
        }
    }

    /// For the app's backend. Answers once: when the broker has all that were not dropped, or at the first failure.
    func send(_ events: [ChannelEvent], then answer: @escaping (Result<[Dropped], Refusal>) -> Void) {
        guard !events.isEmpty else { return answer(.success([])) }
        var answer = Optional(answer)
        var unconfirmed = events.count
        var dropped: [Dropped] = []
        let sent = { (result: Result<Void, Refusal>) in
            if case .success = result {
                unconfirmed -= 1
                guard unconfirmed == 0 else { return }
            }
            answer.take()?(result.map { dropped })
        }
        let delivery = Delivery.confirmed(sent)
        do throws(Refusal) {
            // One that a `send` list forbids keeps all from going out.
            if events.count > 1 { for event in events { try checkSending(event) } }
            for (index, event) in events.enumerated() {
                do throws(Refusal) { try send(event, delivery) } catch {
                    // What a room drops for one user's sake costs the others nothing.
                    let isLastHope = dropped.count == events.count - 1
                    guard !isLastHope, [.forbidden, .banned, .muted, .overRate].contains(error.cause) else {
                        throw error
                    }
                    dropped.append(Dropped(index: index, channel: event.channel, reason: error))
                    sent(.success(()))
                }
            }
        } catch {
            answer.take()?(.failure(error))
        }
    }

    /// Apps take some events for the gateway's own word.
    private func checkClientEvent(_ event: ChannelEvent) throws(Refusal) {
        guard channels.position(on: event.channel) == nil else { throw Refusal("\(event.channel) is receive-only") }
        guard event.name != PusherFormat.zone || !tellsOfZones(event.channel) else { throw .forgedZone(event.name) }
        guard event.name != PusherFormat.locationEnded || channels.roster(of: event.channel)?.room == nil else {
            throw Refusal("on a room's presence channel, only the gateway sends \(event.name)")
        }
    }

    private func checkIsListed(_ event: ChannelEvent) throws(Refusal) {
        for room in channels.rooms(of: event.channel)
        where context.settings.rooms[room]?.events?.contains(where: event.name.isExactly) == false {
            throw Refusal("'\(event.name.excerpt)' is not in the room's pusher.events", cause: .forbidden)
        }
    }

    private var channels: ChannelMap { context.settings.channels }

    private func tellsOfZones(_ channel: ChannelName) -> Bool {
        [channels.home(of: channel).room, channels.roster(of: channel)?.room].contains {
            $0.map(context.hub.rules.audience)?.hasZones == true
        }
    }

    private func checkSending(_ event: ChannelEvent) throws(Refusal) {
        guard let kind = channels.signal(named: event.name, on: event.channel) else { return }
        try context.hub.visit(channels.home(of: event.channel), as: .pusher) { room throws(Refusal) in
            try room.checkSending(kind)
        }
    }

    private func send(_ event: ChannelEvent, _ delivery: Delivery) throws(Refusal) {
        try context.hub.visit(channels.home(of: event.channel), as: .pusher) { room throws(Refusal) in
            let kind = channels.signal(named: event.name, on: event.channel)
            guard let kind, let signal = signal(kind, in: event) else {
                return try room.send(event.doorEvent, delivery)
            }
            try room.send(signal, except: event.except, delivery)
        }
    }

    private func signal(_ kind: Signal.Kind, in event: ChannelEvent) -> Signal? {
        do {
            return try PusherFormat.signal(
                kind, data: Bytes(event.data), user: event.user, limits: context.settings.limits)
        } catch {
            context.log.info("pusher: the data of \(event.name) on \(event.channel) is no \(kind): \(error)")
            return nil
        }
    }
}
