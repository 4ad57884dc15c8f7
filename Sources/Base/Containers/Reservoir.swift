/// An even sample of however many items it is given, in the order they came.
package struct Reservoir<Item> {
    private let size: Int
    package private(set) var items: [Item] = []
    package private(set) var seen = 0

    package init(size: Int) { self.size = size }

    package mutating func add(_ item: Item) {
        seen += 1
        if items.count == size {
            let place = Int.random(in: 0..<seen)
            guard place < size else { return }
            items.remove(at: place)
        }
        items.append(item)
    }
}
