import Text

/// Names the messages from one source of which a reader that is behind needs only the newest.
package struct ReplacementKey: Hashable {
    package let source: ObjectIdentifier
    private let subject: ExactText

    package init(_ subject: ExactText, from source: AnyObject) {
        self.source = ObjectIdentifier(source)
        self.subject = subject
    }
}

/// The newest frame of each key, which waits for a stream's backlog to drain.
struct HeldFrames {
    /// What an entry costs beyond its frame.
    static let overhead = 64

    private var frames: [ReplacementKey: Bytes] = [:]
    private(set) var size = 0

    /// Nil withdraws what is held.
    mutating func set(_ frame: Bytes?, for key: ReplacementKey) {
        size += Self.cost(of: frame) - Self.cost(of: frames[key])
        frames[key] = frame
    }

    mutating func withdrawAll(from source: ObjectIdentifier) {
        for key in frames.keys.filter({ $0.source == source }) { set(nil, for: key) }
    }

    func lay(in buffer: inout Bytes) { for frame in frames.values { buffer += frame } }

    private static func cost(of frame: Bytes?) -> Int { frame.map { $0.count + overhead } ?? 0 }
}
