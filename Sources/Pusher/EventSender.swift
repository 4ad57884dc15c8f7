import Formats
import Rooms
import Signals
import Text

/// From apps to the rooms: an event goes as the signal that it is, or else as itself.
struct EventSender {
    private let context: PusherContext

    init(_ context: PusherContext) { self.context = context }

    /// For a socket, which waits for no answer.
    func queue(_ event: ChannelEvent) throws(Refusal) {
        guard channels.position(on: event.channel) == nil else { throw Refusal("\(event.channel) is receive-only") }
        guard event.name != PusherFormat.zone || !tellsOfZones(event.channel) else { throw .forgedZone(event.name) }
        try send(event, .queued)
    }

    /// Answers once: when the broker has them all, or at the first failure.
    func send(_ events: [ChannelEvent], then answer: @escaping (Result<Void, Refusal>) -> Void) {
        guard !events.isEmpty else { return answer(.success(())) }
        var answer = Optional(answer)
        var unconfirmed = events.count
        let sent = { (result: Result<Void, Refusal>) in
            if case .success = result {
                unconfirmed -= 1
                guard unconfirmed == 0 else { return }
            }
            answer.take()?(result)
        }
        let delivery = Delivery.confirmed(sent)
        do throws(Refusal) {
            // One that a `send` list forbids keeps all from going out.
            if events.count > 1 { for event in events { try checkSending(event) } }
            for event in events {
                do throws(Refusal) { try send(event, delivery) } catch {
                    // What a room drops for one user's sake costs the others nothing.
                    guard events.count > 1, [.forbidden, .banned, .muted, .overRate].contains(error.cause) else {
                        throw error
                    }
                    sent(.success(()))
                }
            }
        } catch {
            answer.take()?(.failure(error))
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
            guard let signal = signal(in: event) else { return try room.send(event.doorEvent, delivery) }
            try room.send(signal, except: event.except, delivery)
        }
    }

    private func signal(in event: ChannelEvent) -> Signal? {
        guard let kind = channels.signal(named: event.name, on: event.channel) else { return nil }
        do {
            return try PusherFormat.signal(
                kind, data: Bytes(event.data), user: event.user, limits: context.settings.limits)
        } catch {
            context.log.info(
                "pusher: \(event.name) on \(event.channel) is no \(kind), so only Pusher hears it: \(error)")
            return nil
        }
    }
}
