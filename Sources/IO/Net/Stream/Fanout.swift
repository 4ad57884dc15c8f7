import Containers
import Text

/// The write path. A broadcast is laid once, each stream notes which range of it is its own, and the streams are
/// written in slices of the loop's time, with audiences taking turns.
///
/// Consecutive broadcasts to one audience make one range, so a burst costs nothing for each listener until it is
/// written. The longer a stream waits for its turn, the more its one write carries.
package final class Fanout {
    /// The streams that wait to be written on one audience's behalf.
    final class Lane {
        fileprivate var streams = Queue<Stream>()
        /// Kept while streams wait, so that their ranges grow rather than multiply.
        fileprivate var broadcasts: SharedBytes?
    }

    /// The latest broadcasts, which their audience's streams have not all noted yet.
    private struct Run {
        let audience: Audience
        let bytes: SharedBytes
        let start: Int
        let skipsLaggards: Bool
    }

    /// Bytes are let go only when their last reader is past all of them, so they come in parts of about this size.
    private static let largestPart = 256 << 10

    /// The streams that are behind.
    private(set) var laggards: [ObjectIdentifier: Stream] = [:]
    private let loop: EventLoop
    private var run: Run?
    /// The bytes of all runs that have ended. With it, a stream's `notedUpTo` needs no resetting.
    private var laidBeforeRun = 0
    /// Those with a stream in them.
    private var lanes = Queue<Lane>()
    /// For what a stream is sent alone.
    private let ownLane = Lane()
    private var isWriting = false

    package init(_ loop: EventLoop) { self.loop = loop }

    func send(to stream: Stream, in lane: Lane? = nil, _ lay: (inout Bytes) -> Void) {
        guard stream.isOpen else { return }
        catchUp(stream)
        let tail = stream.backlog.privateTail
        let start = tail.count
        lay(&tail.bytes)
        note(start..<tail.count, of: tail, for: stream, in: lane ?? ownLane)
    }

    func send(_ shared: SharedBytes, to stream: Stream, in lane: Lane) {
        catchUp(stream)
        note(0..<shared.count, of: shared, for: stream, in: lane)
    }

    func broadcast(
        to audience: Audience, except skipped: [WebSocket], skipsLaggards: Bool = false, _ lay: (inout Bytes) -> Void
    ) {
        let bytes = bytesOfRun(to: audience, skipsLaggards: skipsLaggards)
        for socket in skipped { catchUp(socket.stream) }
        lay(&bytes.bytes)
        for socket in skipped where audience.contains(socket) { skipSoFar(socket.stream, in: audience) }
        startWriting()
    }

    /// Must come before anything else that a stream is sent, and before it leaves an audience.
    func catchUp(_ stream: Stream) {
        guard let run, run.audience.contains(stream) else { return }
        note(run, for: stream)
        skipSoFar(stream, in: run.audience)
    }

    /// What this audience has been sent until now is not for the stream.
    func skipSoFar(_ stream: Stream, in audience: Audience) {
        guard let run, run.audience === audience else { return }
        stream.notedUpTo = laidBeforeRun + run.bytes.count - run.start
    }

    /// Must come before the stream's own `isBehind` changes.
    func setBehind(_ isBehind: Bool, _ stream: Stream) {
        catchUp(stream)
        laggards[ObjectIdentifier(stream)] = isBehind ? stream : nil
    }

    func awaitTurn(_ stream: Stream, in lane: Lane? = nil) {
        guard !stream.isAwaitingTurn else { return }
        stream.isAwaitingTurn = true
        let lane = lane ?? ownLane
        if lane.streams.isEmpty { lanes.append(lane) }
        lane.streams.append(stream)
        startWriting()
    }

    private func bytesOfRun(to audience: Audience, skipsLaggards: Bool) -> SharedBytes {
        if let run, run.audience === audience, run.skipsLaggards == skipsLaggards, run.bytes.count < Self.largestPart {
            return run.bytes
        }
        endRun()
        let bytes = audience.lane.broadcasts.flatMap { $0.count < Self.largestPart ? $0 : nil } ?? SharedBytes()
        audience.lane.broadcasts = bytes
        run = Run(audience: audience, bytes: bytes, start: bytes.count, skipsLaggards: skipsLaggards)
        return bytes
    }

    private func endRun() {
        guard let run = run.take() else { return }
        for stream in run.audience.streams { note(run, for: stream) }
        laidBeforeRun += run.bytes.count - run.start
        if run.audience.lane.streams.isEmpty { run.audience.lane.broadcasts = nil }
    }

    private func note(_ run: Run, for stream: Stream) {
        guard !(run.skipsLaggards && stream.isBehind) else { return }
        let start = run.start + max(stream.notedUpTo - laidBeforeRun, 0)
        note(start..<run.bytes.count, of: run.bytes, for: stream, in: run.audience.lane)
    }

    private func note(_ range: Range<Int>, of bytes: SharedBytes, for stream: Stream, in lane: Lane) {
        guard stream.isOpen, !range.isEmpty else { return }
        stream.enqueue(range, of: bytes)
        if !stream.isBehind { awaitTurn(stream, in: lane) }
    }

    private func startWriting() {
        guard !isWriting else { return }
        isWriting = true
        loop.inSlices(.writing, writeNext)
    }

    private func writeNext() -> Bool {
        endRun()
        if let lane = lanes.popFirst(), let stream = lane.streams.popFirst() {
            if lane.streams.isEmpty { lane.broadcasts = nil } else { lanes.append(lane) }
            stream.isAwaitingTurn = false
            if stream.writeSome() { awaitTurn(stream, in: lane) }
        }
        isWriting = !lanes.isEmpty || run != nil
        return isWriting
    }
}
