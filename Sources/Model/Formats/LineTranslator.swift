import JSON
import Signals
import Text

/// Translates a stream of payloads, one a line. It holds no more than one payload's worth of a line.
package struct LineTranslator {
    package enum Outcome: Equatable {
        case payload(Bytes)
        case refused(line: Int, Refusal)
        /// It was read as an empty payload, which may not have been meant.
        case blank(line: Int)
    }

    package var skipsBlankLines = false
    private let source: Format
    private let target: Format
    private let context: FormatContext
    private var line = Bytes()
    private var length = 0
    private var number = 0

    package init(from source: Format, to target: Format, context: FormatContext) {
        self.source = source
        self.target = target
        self.context = context
    }

    package mutating func received(_ bytes: ArraySlice<UInt8>) -> [Outcome] {
        var outcomes: [Outcome] = []
        for (index, part) in bytes.split(omittingEmptySubsequences: false, whereSeparator: { $0 == "\n" }).enumerated()
        {
            if index > 0 { outcomes += lineEnded() }
            length += part.count
            if length <= context.limits.payloadSize { line += part }
        }
        return outcomes
    }

    package mutating func ended() -> [Outcome] { length > 0 ? lineEnded() : [] }

    /// The room that each record of our own format names, unless one was given for them all.
    private func roomsOfRecords() -> [RoomName?] {
        guard source == .gangway || source == .text, context.room == nil,
            let document = try? source.parse(line, limits: context.limits)
        else { return [] }
        return (source.records(in: document, of: context.signal) ?? [document]).map { record in
            record.object?.value(ignoringCase: "room")?.string.flatMap { RoomName($0) }
        }
    }

    private mutating func lineEnded() -> [Outcome] {
        defer {
            line = []
            length = 0
        }
        number += 1
        do throws(Refusal) {
            try context.limits.check(size: length)
            // On a signal's own topic an empty payload has a meaning. Anywhere else it is just a blank line.
            let isBlank = line.allSatisfy(\.isSpace)
            if isBlank, skipsBlankLines || source != .gangway || context.signal == nil { return [] }
            let readings = try source.readStrictly(line, context: context)
            let rooms = roomsOfRecords()
            let outcomes = readings.enumerated().compactMap { index, reading -> Outcome? in
                if let reason = reading.refusal { return .refused(line: number, reason) }
                var context = context
                if index < rooms.count { context.room = rooms[index] }
                return reading.signal.flatMap { target.encode($0, context: context) }.map(Outcome.payload)
            }
            return isBlank ? [.blank(line: number)] + outcomes : outcomes
        } catch {
            return [.refused(line: number, error)]
        }
    }
}
