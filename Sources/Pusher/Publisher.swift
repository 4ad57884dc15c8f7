import Formats
import Signals
import Text

/// From apps to the hub: an event goes as the signal that it is, or else as itself.
struct Publisher {
    private let context: PusherContext

    init(_ context: PusherContext) { self.context = context }

    /// For a socket, which waits for no answer.
    func queue(_ event: ChannelEvent) throws(Refusal) {
        guard context.settings.channels.position(on: event.channel) == nil else {
            throw Refusal("\(event.channel) is receive-only")
        }
        if let refusal = refusal(bySendListOf: event) { throw refusal }
        guard let (signal, room) = signal(in: event) else { return context.hub.publish(event.doorEvent, .queued) }
        try context.hub.checkLimits(for: signal, in: room)
        context.hub.publish(signal, in: room, except: event.except, .queued)
    }

    private func publish(_ event: ChannelEvent, _ delivery: Delivery) {
        if let (signal, room) = signal(in: event) {
            context.hub.publish(signal, in: room, except: event.except, delivery)
        } else {
            context.hub.publish(event.doorEvent, delivery)
        }
    }

    /// Answers once: when the broker has them all, or at the first failure.
    func publish(_ events: [ChannelEvent], then answer: @escaping (Result<Void, Refusal>) -> Void) throws(APIError) {
        if let refusal = events.compactMap(refusal(bySendListOf:)).first { throw .forbidden(refusal.description) }
        guard !events.isEmpty else { return answer(.success(())) }
        var answer = Optional(answer)
        var unconfirmed = events.count
        let delivery = Delivery.confirmed { result in
            if case .success = result {
                unconfirmed -= 1
                guard unconfirmed == 0 else { return }
            }
            answer.take()?(result)
        }
        for event in events { publish(event, delivery) }
    }

    /// By name, since an event whose data is no signal would still reach Pusher's apps.
    private func refusal(bySendListOf event: ChannelEvent) -> Refusal? {
        guard let (kind, room) = context.settings.channels.meaning(of: event) else { return nil }
        return context.hub.allows(sending: kind, in: room) ? nil : .notAmongSend(kind, room)
    }

    private func signal(in event: ChannelEvent) -> (Signal, RoomName)? {
        guard let (kind, room) = context.settings.channels.meaning(of: event) else { return nil }
        do {
            let limits = context.settings.limits
            return (try PusherFormat.signal(kind, data: Bytes(event.data), user: event.user, limits: limits), room)
        } catch {
            context.log.info(
                "pusher: \(event.name) on \(event.channel) is no \(kind), so only Pusher hears it: \(error)")
            return nil
        }
    }
}
