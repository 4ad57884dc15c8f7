import CCSV
import Text

/// A spreadsheet's export, with an id and a name in each row.
package struct NamesFile: Equatable, Sendable {
    private(set) var names: [ExactText: String] = [:]
    private var namesByAddress: [String: String] = [:]
    private var firstID: String?

    package init?(_ section: Section) {
        let id = section.live.value("id", .text)
        let name = section.live.value("name", .text)
        let file = ValueType<String>.file.map { path throws(Complaint) in
            let bytes = try Bytes.contents(ofNamedFile: path)
            do throws(Complaint) { return try NamesFile(bytes, id: id, name: name) } catch {
                throw Complaint("names \(path), \(error.text)", error.remedy)
            }
        }
        if !section.has("file"), id != nil || name != nil {
            section.complain(about: "file", "is missing", "Give the path of a file.")
        }
        guard let names = section.live.value("file", file) else { return nil }
        self = names
    }

    /// `id` and `name` choose the columns, by heading or by number.
    init(_ bytes: Bytes, id: String? = nil, name: String? = nil) throws(Complaint) {
        guard let text = Bytes(bytes.withoutByteOrderMark).text, !bytes.contains(0) else {
            throw Complaint("which is not UTF-8 text", "Save it as CSV UTF-8.")
        }
        let table = try Self.rows(of: text)
        let columns = try NameColumns(in: table.map(\.cells), id: id, name: name)
        let rows = table.dropFirst(columns.firstRow)
        for (number, cells) in rows {
            guard cells.count > max(columns.id, columns.name) else {
                throw Complaint(
                    "whose row \(number) has no name beside '\(cells[0].excerpt)'", "Write each row as id,name.")
            }
            try add(cells[columns.name], for: cells[columns.id], inRow: number)
        }
    }

    package func name(of id: String) -> String? {
        if let name = names[ExactText(id)] { return name }
        return namesByAddress.isEmpty ? nil : Self.address(id).flatMap { namesByAddress[$0] }
    }

    /// So that a wrong column is seen at once.
    package var summary: String {
        guard let firstID, let name = name(of: firstID) else { return "no names" }
        let count = names.count == 1 ? "1 name" : "\(names.count) names"
        return "\(count), of which the first is '\(name.excerpt)' for '\(firstID.excerpt)'"
    }

    /// An EUI or a MAC address, which is the same in either case and however its bytes are parted.
    private static func address(_ id: String) -> String? {
        let digits = id.lowercased().filter { !":- ".contains($0) }
        return [12, 16].contains(digits.utf8.count) && digits.allSatisfy(\.isHexDigit) ? digits : nil
    }

    private mutating func add(_ name: String, for id: String, inRow number: Int) throws(Complaint) {
        guard !id.isEmpty, !name.isEmpty else { return }
        if id.uppercased().contains(text: "E+"), Double(id.replacingBytes(of: ",", with: ".")) != nil {
            throw Complaint(
                "whose row \(number) has the id \(id.excerpt), rounded by a spreadsheet", "Format that column as text.")
        }
        if let other = names.updateValue(name, forKey: ExactText(id)), other != name {
            throw Complaint("whose row \(number) gives '\(id.excerpt)' a second name", "Keep one of the two.")
        }
        if let address = Self.address(id) { namesByAddress[address] = name }
        firstID = firstID ?? id
    }

    /// By the separator that splits the most rows, since a name may hold one of the others. An id seldom does.
    private static func rows(of text: String) throws(Complaint) -> [(number: Int, cells: [String])] {
        var best: [(number: Int, cells: [String])]?
        let separators = ";\t,".utf8
        func merit(_ rows: [(number: Int, cells: [String])]) -> (Int, Int) {
            (rows.count { $0.cells.count > 1 }, rows.count { !$0.cells[0].utf8.contains(where: separators.contains) })
        }
        for separator in separators {
            guard let table = CSVTable(Bytes(text), separator: separator) else { continue }
            let rows = table.rows.enumerated().map { (number: $0 + 1, cells: $1.map(\.trimmed)) }.filter {
                $0.cells.contains { !$0.isEmpty } && !($0.number == 1 && $0.cells[0].lowercased().begins(with: "sep="))
            }
            if merit(rows) > best.map(merit) ?? (-1, -1) { best = rows }
        }
        guard let best else {
            throw Complaint("which has a stray or unclosed quote", "Write a quote within a cell as \"\".")
        }
        return best
    }
}

private final class CSVTable {
    private(set) var rows: [[String]] = []
    private var row: [String] = []
    private var lastEnd: Int32 = 0

    /// Nil if its quotes do not add up.
    init?(_ bytes: Bytes, separator: UInt8) {
        var parser = csv_parser()
        csv_init(&parser, UInt8(CSV_STRICT_FINI | CSV_STRICT | CSV_REPALL_NL))
        defer { csv_free(&parser) }
        csv_set_delim(&parser, separator)
        // A tab would otherwise be taken for padding.
        csv_set_space_func(&parser) { $0 == 0x20 ? 1 : 0 }
        let cell: @convention(c) (UnsafeMutableRawPointer?, Int, UnsafeMutableRawPointer?) -> Void = {
            text, count, table in
            CSVTable.at(table)?.row.append(
                String(decoding: UnsafeRawBufferPointer(start: text, count: count), as: UTF8.self))
        }
        let end: @convention(c) (Int32, UnsafeMutableRawPointer?) -> Void = { CSVTable.at($1)?.endRow(by: $0) }
        let table = Unmanaged.passUnretained(self).toOpaque()
        guard csv_parse(&parser, bytes, bytes.count, cell, end, table) == bytes.count,
            csv_fini(&parser, cell, end, table) == 0
        else { return nil }
    }

    private static func at(_ pointer: UnsafeMutableRawPointer?) -> CSVTable? {
        pointer.map { Unmanaged<CSVTable>.fromOpaque($0).takeUnretainedValue() }
    }

    /// Empty rows are kept, so that the others keep their numbers, but CRLF ends only one.
    private func endRow(by terminator: Int32) {
        if !(row.isEmpty && lastEnd == CSV_CR && terminator == CSV_LF) { rows.append(row) }
        row = []
        lastEnd = terminator
    }
}
