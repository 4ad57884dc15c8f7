import Containers
import Text

/// Bytes that any number of streams are sent without a copy for each. They only ever grow.
package final class SharedBytes {
    /// What the object and its array cost beyond the bytes.
    private static let overhead = 96

    package internal(set) var bytes: Bytes
    /// One stream's own messages, to which its next may be added.
    let isPrivate: Bool
    private var holders = 0
    private var accounted = 0

    package init(_ bytes: Bytes = []) {
        self.bytes = bytes
        isPrivate = false
    }

    init(isPrivate: Bool) {
        bytes = []
        self.isPrivate = isPrivate
    }

    package var count: Int { bytes.count }

    /// Gives the change in the memory that backlogs hold, to which these bytes count once.
    func changeHolders(by change: Int) -> Int {
        holders += change
        let before = accounted
        accounted = holders > 0 ? bytes.count + Self.overhead : 0
        return accounted - before + change * MemoryLayout<Backlog.Piece>.stride
    }
}

/// What a stream has yet to write, in order. Each change gives the change in memory held.
struct Backlog {
    struct Piece {
        let source: SharedBytes
        var range: Range<Int>
    }

    /// A piece this large is written as it is, and smaller ones are gathered.
    private static let largePiece = 64 << 10

    private var pieces = Queue<Piece>()
    private(set) var size = 0

    var isEmpty: Bool { pieces.isEmpty }

    /// Where the stream's next message of its own goes.
    var privateTail: SharedBytes {
        guard let last = pieces.last?.source, last.isPrivate, last.count < Self.largePiece else {
            return SharedBytes(isPrivate: true)
        }
        return last
    }

    mutating func add(_ range: Range<Int>, of source: SharedBytes) -> Int {
        size += range.count
        guard let last = pieces.last, last.source === source, last.range.upperBound == range.lowerBound else {
            pieces.append(Piece(source: source, range: range))
            return source.changeHolders(by: 1)
        }
        pieces.last?.range = last.range.lowerBound..<range.upperBound
        return source.changeHolders(by: 0)
    }

    mutating func removeFirst(_ count: Int) -> Int {
        size -= count
        var rest = count
        var memory = 0
        while let first = pieces.first, first.range.count <= rest {
            rest -= first.range.count
            memory += first.source.changeHolders(by: -1)
            _ = pieces.popFirst()
        }
        if rest > 0 { pieces.first?.range.removeFirst(rest) }
        return memory
    }

    /// Its first bytes, in one slice, for which `scratch` may be used.
    func prefix(_ limit: Int, gatheredIn scratch: inout Bytes) -> ArraySlice<UInt8> {
        if let first = pieces.first, pieces.count == 1 || first.range.count >= Self.largePiece {
            return first.source.bytes[first.range.prefix(limit)]
        }
        scratch.removeAll(keepingCapacity: true)
        for piece in pieces {
            scratch += piece.source.bytes[piece.range.prefix(limit - scratch.count)]
            if scratch.count == limit { break }
        }
        return scratch[...]
    }
}
