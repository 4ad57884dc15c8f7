/// A set that can be read in order from any element on. It is kept in short runs, so that a change moves few elements.
package struct SortedSet<Element: Comparable> {
    private static var longestRun: Int { 512 }

    /// None is empty.
    private var runs: [[Element]] = []

    package init() {}

    package var count: Int { runs.reduce(0) { $0 + $1.count } }

    package mutating func insert(_ element: Element) {
        guard !runs.isEmpty else { return runs.append([element]) }
        let run = min(run(reaching: element), runs.count - 1)
        let index = runs[run].partitionPoint { $0 < element }
        guard index == runs[run].count || runs[run][index] != element else { return }
        runs[run].insert(element, at: index)
        guard runs[run].count > Self.longestRun else { return }
        runs.insert(Array(runs[run].dropFirst(Self.longestRun / 2)), at: run + 1)
        runs[run].removeLast(runs[run + 1].count)
    }

    package mutating func remove(_ element: Element) {
        guard case let run = run(reaching: element), run < runs.count,
            case let index = runs[run].partitionPoint(after: { $0 < element }), runs[run][index] == element
        else { return }
        runs[run].remove(at: index)
        if runs[run].isEmpty { runs.remove(at: run) }
    }

    /// In order, from the first of which `isBefore` is false. It must be true of all before that one.
    package func elements(after isBefore: (Element) -> Bool) -> some Sequence<Element> {
        let rest = runs[runs.partitionPoint { isBefore($0[$0.count - 1]) }...]
        return rest.joined().dropFirst(rest.first?.partitionPoint(after: isBefore) ?? 0)
    }

    private func run(reaching element: Element) -> Int { runs.partitionPoint { $0[$0.count - 1] < element } }
}

extension RandomAccessCollection where Index == Int {
    /// The first index of whose element `isBefore` is false. It must be true of all before that one.
    package func partitionPoint(after isBefore: (Element) -> Bool) -> Int {
        var range = startIndex..<endIndex
        while !range.isEmpty {
            let middle = range.lowerBound + range.count / 2
            range = isBefore(self[middle]) ? middle + 1..<range.upperBound : range.lowerBound..<middle
        }
        return range.lowerBound
    }
}
