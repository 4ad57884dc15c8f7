import Text

/// The write path. A turn's frames are laid once in one buffer, each stream notes which ranges of it are its own,
/// and at the end of the turn each gets one write.
///
/// Consecutive broadcasts to one audience make one range, so a burst costs nothing for each listener until it is
/// written. Sockets that are sent the same encodings share a fan-out; keeping others apart keeps ranges contiguous.
package final class Fanout {
    /// Past this the buffer is written out without waiting for the turn to end.
    private static let bufferLimit = 1 << 20

    private let loop: EventLoop
    private var buffer = Bytes()
    private var gathered = Bytes()
    private var touched: [Stream] = []
    /// The broadcasts at the end of the buffer that their audience's streams have not noted yet.
    private var run: (audience: Audience, start: Int, skipsLaggards: Bool)?
    /// The streams that have a backlog.
    private(set) var laggards: [ObjectIdentifier: Stream] = [:]
    private var isFlushScheduled = false

    package init(_ loop: EventLoop) { self.loop = loop }

    func send(to stream: Stream, _ lay: (inout Bytes) -> Void) {
        guard stream.isOpen else { return }
        endRun()
        let start = buffer.count
        lay(&buffer)
        note(start..<buffer.count, for: stream)
        bufferGrew()
    }

    func broadcast(
        to audience: Audience, except skipped: [WebSocket], skipsLaggards: Bool = false, _ lay: (inout Bytes) -> Void
    ) {
        if run?.audience !== audience || run?.skipsLaggards != skipsLaggards || !skipped.isEmpty {
            endRun()
            run = (audience, buffer.count, skipsLaggards)
        }
        lay(&buffer)
        if !skipped.isEmpty { endRun(except: skipped) }
        bufferGrew()
    }

    /// Must come before any change to an audience, or anything else that a stream is sent.
    func endRun(except skipped: [WebSocket] = []) {
        guard let (audience, start, skipsLaggards) = run else { return }
        run = nil
        let range = start..<buffer.count
        for stream in audience.streams where skipped.isEmpty || !skipped.contains(where: { $0.stream === stream }) {
            if !(skipsLaggards && stream.isBehind) { note(range, for: stream) }
        }
    }

    /// Must come before the stream's own `isBehind` changes.
    func setBehind(_ isBehind: Bool, _ stream: Stream) {
        if run?.skipsLaggards == true { endRun() }
        laggards[ObjectIdentifier(stream)] = isBehind ? stream : nil
    }

    /// Writes one stream's share now.
    func flush(_ stream: Stream) {
        endRun()
        guard stream.fanout === self, let last = stream.due.last else { return }
        let earlier = stream.due.earlier
        stream.due = DueRanges()
        guard !earlier.isEmpty else { return stream.transmit(buffer[last]) }
        gathered.removeAll(keepingCapacity: true)
        for range in earlier { gathered += buffer[range] }
        gathered += buffer[last]
        stream.transmit(gathered[...])
    }

    private func note(_ range: Range<Int>, for stream: Stream) {
        if stream.due.add(range) { touched.append(stream) }
    }

    private func bufferGrew() {
        if buffer.count > Self.bufferLimit { return flush() }
        guard !isFlushScheduled else { return }
        isFlushScheduled = true
        loop.atEndOfTurn {
            self.isFlushScheduled = false
            self.flush()
        }
    }

    private func flush() {
        endRun()
        for stream in touched { flush(stream) }
        touched.removeAll(keepingCapacity: true)
        buffer.removeAll(keepingCapacity: buffer.count <= 2 * Self.bufferLimit)
        if gathered.capacity > 2 * Self.bufferLimit { gathered = [] }
    }
}

/// Ranges in order, with no allocation while they are adjacent.
struct DueRanges {
    private(set) var earlier: [Range<Int>] = []
    private(set) var last: Range<Int>?

    /// True if it is the first.
    mutating func add(_ range: Range<Int>) -> Bool {
        guard let previous = last else {
            last = range
            return true
        }
        if previous.upperBound == range.lowerBound {
            last = previous.lowerBound..<range.upperBound
        } else {
            earlier.append(previous)
            last = range
        }
        return false
    }
}
