import Crypto
import Formats
import JSON
import MQTT
import Signals
import Text
import Time
import Webhooks

/// One entry of `outputs`: which events it tells of, in what form, and where.
package struct OutputRule: Equatable, Sendable {
    package enum Destination: Equatable, Sendable {
        case topic(OutputTopic)
        case url(WebhookTarget, keys: [WebhookKey])
    }

    /// Nil for every room.
    package var room: RoomName?
    package var kinds: Set<OutputEvent.Kind> = [.like, .reaction, .online, .offline, .location]
    /// Nil for every zone. Each is a name, a key of the room's `zones`, or a pattern in which `*` stands for any text.
    package var zones: Set<ExactText>?
    var zonePatterns: [String] = []
    /// The zones of the files that `zones` names.
    var zonesInFiles: Set<ExactText> = []
    package var format = Format.gangway
    /// In place of the format.
    package var template: PayloadTemplate?
    package var destination: Destination
    /// The most events in one request, which is then a JSON array. Nil posts each by itself.
    package var batch: Int?
    package var limits = QueueLimits()

    package var topic: OutputTopic? { if case .topic(let topic) = destination { topic } else { nil } }
    package var target: WebhookTarget? { if case .url(let target, _) = destination { target } else { nil } }

    /// Whether what it retains says how things are for each user.
    var mirrorsUsers: Bool { topic.map { $0.retain && $0.template.mentions(.user) } ?? false }
    var hasZones: Bool { kinds.contains(where: \.isOfZone) }

    /// The broker under which its `SaidRecord` rows are filed. Only an output that retains is filed under another
    /// broker, because events wait on ours until they are delivered, wherever they are going.
    var brokerOfLastWord: String? { topic?.retain == true ? topic?.broker : nil }

    func retainsUsers(on broker: String?) -> Bool { mirrorsUsers && topic?.broker == broker }

    /// Where it retains what an ending takes back, if it does.
    func retainedTopic(endedBy ending: OutputEvent, in room: RoomName) -> String? {
        let kind: OutputEvent.Kind = ending.kind == .offline ? .online : ending.kind == .leave ? .enter : ending.kind
        return concerns(ending, in: room) && kinds.contains(kind) ? topic?.name(of: kind, about: ending, in: room) : nil
    }

    /// Of all that it may retain for a user, apart from visits.
    func deletions(of user: UserID, in room: RoomName) -> [Publication] {
        guard mirrorsUsers, let topic else { return [] }
        let subject = OutputEvent.signal(Signal(.location(nil), user: user))
        let retained = kinds.subtracting([.late, .enter, .leave, .stats])
        return Set(retained.map { topic.name(of: $0, about: subject, in: room) }).sorted().filter(topic.mayPublish).map(
            Publication.deletion)
    }

    var contentType: String {
        template?.content == .text || format == .text ? "text/plain; charset=utf-8" : "application/json"
    }

    /// Nil if it has nothing to say. `name` is the user's, for an event that does not give it.
    package func payload(
        of event: OutputEvent, in room: RoomName, name: String? = nil, settings: FleetSettings, now: Timestamp
    ) -> Bytes? {
        guard concerns(event, in: room), kinds.contains(event.kind) else { return nil }
        if let template {
            return event.endsPosition ? nil : template.filled(from: event.values(in: room, name: name, now: now))
        }
        let signal: Signal
        switch event {
        case .signal(let own): signal = own
        case .late(let fix) where format != .gangway: signal = fix
        case .late, .zone, .stats: return event.fields(in: room).encoded()
        }
        var context = settings.formatContext(for: room)
        context.now = now
        let payload = format.encode(signal, context: context)
        guard target != nil, payload?.isEmpty == true else { return payload }
        return format == .gangway ? event.fields(in: room).encoded() : nil
    }

    /// The payload on its topic, after the deletion of whatever the event makes untrue. None for a URL.
    package func publications(of event: OutputEvent, in room: RoomName, payload: Bytes?, keepsPosition: Bool)
        -> [Publication]
    {
        guard let topic, concerns(event, in: room) else { return [] }
        var message = payload.flatMap { topic.publication($0, of: event.kind, about: event, in: room) }
        // As on our own topic, a visit is retained only while it lasts. Otherwise they would pile up for ever.
        if event.kind == .leave || event.isLate { message?.isRetained = false }
        var publications: [Publication] = []
        for kind in ended(by: event) where kind != .location || !keepsPosition {
            guard let deletion = topic.publication([], of: kind, about: event, in: room),
                message?.isRetained != true || message?.topic != deletion.topic, !publications.contains(deletion)
            else { continue }
            publications.append(deletion)
        }
        return publications + (message.map { [$0] } ?? [])
    }

    /// For an event that gives neither a publication nor a post.
    package func reasonToSkip(_ event: OutputEvent, in room: RoomName) -> String {
        if let own = self.room, own != room { return "it is for the room \(own)" }
        guard kinds.contains(event.kind) else {
            let isPartlyWanted = kinds.contains { $0.signal == event.kind.signal }
            return "\(isPartlyWanted ? event.kind.rawValue : event.kind.signal) is not among its signals"
        }
        if let zone = event.zone, !concerns(event, in: room) { return "\(zone) is not among its zones" }
        if let topic, topic.publication([], of: event.kind, about: event, in: room) == nil {
            return "\(topic.name(of: event.kind, about: event, in: room)) would feed an input"
        }
        return "\(template == nil ? format.description : "a template") has no message for it"
    }

    private func concerns(_ event: OutputEvent, in room: RoomName) -> Bool {
        guard self.room == nil || self.room == room else { return false }
        guard let zones, let zone = event.zone else { return true }
        return zones.contains(ExactText(zone)) || zonesInFiles.contains(ExactText(zone))
            || zonePatterns.contains(where: zone.matches(wildcards:))
    }

    /// The kinds of retained message about its user that the event makes untrue.
    private func ended(by event: OutputEvent) -> [OutputEvent.Kind] {
        guard mirrorsUsers, !event.isLate else { return [] }
        let ended: [OutputEvent.Kind] =
            switch event.kind {
            case .online: kinds.contains(.online) ? [] : [.offline]
            // A user's position ends when they go.
            case .offline: kinds.contains(.offline) ? [.location] : [.location, .online]
            case .location: event.endsPosition ? [.location] : []
            case .leave: [.enter]
            case .like, .reaction, .late, .enter, .stats: []
            }
        return ended.filter(kinds.contains)
    }
}
