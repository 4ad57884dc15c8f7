/// First in, first out. It lets go of what is taken at once, and takes no memory when it is empty.
@usableFromInline package struct Queue<Element>: Sequence {
    @usableFromInline var slots: [Element?] = []
    @usableFromInline var head = 0

    @inlinable package init() {}

    @inlinable package var count: Int { slots.count - head }
    @inlinable package var isEmpty: Bool { slots.isEmpty }

    @inlinable package var first: Element? {
        get { isEmpty ? nil : slots[head] }
        _modify { yield &slots[head] }
    }

    @inlinable package var last: Element? {
        get { slots.last ?? nil }
        _modify { yield &slots[slots.count - 1] }
    }

    @inlinable package mutating func append(_ element: Element) { slots.append(element) }

    @inlinable package mutating func popFirst() -> Element? {
        guard !isEmpty else { return nil }
        let element = slots[head].take()
        head += 1
        if head == slots.count {
            self = Queue()
        } else if head > Swift.max(count, 32) {
            slots.removeFirst(head)
            head = 0
        }
        return element
    }

    @inlinable package mutating func removeLast(where matches: (Element) -> Bool) -> Element? {
        guard let index = slots.lastIndex(where: { $0.map(matches) ?? false }) else { return nil }
        return index == head ? popFirst() : slots.remove(at: index)
    }

    @inlinable package func makeIterator() -> AnyIterator<Element> {
        var rest = slots[head...]
        return AnyIterator { rest.popFirst() ?? nil }
    }
}
