import Net
import Text

/// Sockets that are sent the same messages. Those on a WebSocket cost a broadcast no work of their own.
package final class BroadcastGroup {
    /// The members who are sent one encoding.
    private struct Section {
        let audience: Audience
        var polling: [SessionID: EngineSocket] = [:]

        var isEmpty: Bool { audience.isEmpty && polling.isEmpty }
    }

    private var sections: [Generation: Section] = [:]
    private var hasUsedKeys = false

    package init() {}

    package func add(_ socket: EngineSocket) {
        guard !socket.session.hasEnded else { return }
        if sections[socket.generation] == nil {
            sections[socket.generation] = Section(audience: Audience(socket.fanout))
        }
        guard socket.session.isPolling else { return upgraded(socket) }
        if sections[socket.generation]?.polling.updateValue(socket, forKey: socket.id) == nil {
            socket.groups.append(self)
        }
    }

    /// A socket that ends is not removed by itself.
    package func remove(_ socket: EngineSocket) {
        socket.groups.removeAll { $0 === self }
        if hasUsedKeys { socket.stopReplacing(from: self) }
        sections[socket.generation]?.polling[socket.id] = nil
        if let webSocket = socket.webSocket { sections[socket.generation]?.audience.remove(webSocket) }
    }

    /// `encode` is called once for each generation that has a member. With a `key`, a socket that is behind gets only
    /// the newest such message.
    package func broadcast(
        except skipped: [EngineSocket] = [], replacing key: ExactText? = nil, _ encode: (Generation) -> EngineMessage
    ) {
        if key != nil { hasUsedKeys = true }
        let queueKey = key.map { ReplacementKey($0, from: self) }
        for (generation, section) in sections where !section.isEmpty {
            let message = encode(generation)
            switch Framing(generation: generation).frame(.message(message)) {
            case .text(let text):
                section.audience.broadcast(text: text, except: skipped.compactMap(\.webSocket), replacing: key)
            case .binary(let bytes): section.audience.broadcast(binary: bytes, except: skipped.compactMap(\.webSocket))
            }
            for socket in section.polling.values where !skipped.contains(where: { $0 === socket }) {
                socket.send(packet: .message(message), replacing: queueKey)
            }
        }
    }

    /// What is broadcast within `body` goes in one poll. This is for last words, after which there is no other poll.
    package func together(_ body: () -> Void) {
        let pollers = sections.values.flatMap(\.polling.values)
        for socket in pollers { socket.setCorked(true) }
        body()
        for socket in pollers { socket.setCorked(false) }
    }

    /// No message that was sent with this key will follow what is sent next, nor will a later one overtake it.
    package func withdraw(_ key: ExactText?) {
        guard hasUsedKeys, let key else { return }
        for section in sections.values {
            section.audience.withdraw(key)
            for socket in section.polling.values { socket.stopReplacing(ReplacementKey(key, from: self)) }
        }
    }

    func upgraded(_ socket: EngineSocket) {
        sections[socket.generation]?.polling[socket.id] = nil
        if let webSocket = socket.webSocket { sections[socket.generation]?.audience.add(webSocket) }
    }
}
