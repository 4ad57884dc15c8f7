import Testing
import Text

@testable import Config

@Suite struct NamesFileTests {
    @Test(
        "However a spreadsheet saved it, the names are the same",
        arguments: [
            "007,\"Vos, Anné\"\n12,Van 12", "\u{FEFF}id,name\r\n007,\"Vos, Anné\"\r\n\r\n12,Van 12\r\n,\r\n",
            "007;Vos, Anné\n12;Van 12\n;\n", "sep=;\n\"007\";\"Vos, Anné\"\n 12 ; Van 12 \n",
            "007\tVos, Anné\r12\tVan 12\r",
            "Fleet,,\nIMEI,Plate,Name\n007,AB-12,\"Vos, Anné\"\n12,,Van 12", "Name;IMEI\nVos, Anné;007\nVan 12;12",
            "Name,Depot,ID\n\"Vos, Anné\",north,007\nVan 12,,12\n,,13\n",
            "Vehicle ID;Phone;Driver name\n007;0612;Vos, Anné\n12;0613;Van 12",
            "Nr;Vehicle ID;Name\n1;007;Vos, Anné\n2;12;Van 12",
            "Fleet list;May 2026\nPlate;IMEI;Name\nAB-1;007;Vos, Anné\nAB-2;12;Van 12",
        ])
    func variants(text: String) throws {
        #expect(try NamesFile(Bytes(text)).names == [ExactText("007"): "Vos, Anné", ExactText("12"): "Van 12"])
    }

    @Test("Columns may be chosen by heading or by number", arguments: [("kenteken", "Chauffeur"), ("2", "Chauffeur")])
    func chosen(id: String, name: String) throws {
        let file = try NamesFile(Bytes("Telefoon;Kenteken;Chauffeur\n0612;AB-1;Jo"), id: id, name: name)
        #expect(file.summary == "1 name, of which the first is 'Jo' for 'AB-1'")
    }

    @Test func onlyAnAddressMatchesInAnyCase() throws {
        let file = try NamesFile(Bytes("70-B3-D5-A1-C0-00-4F-21,Bella\nAB,Van"))
        #expect([file.name(of: "70b3d5a1c0004f21"), file.name(of: "ab")] == ["Bella", nil])
    }

    @Test func aSemicolonInEveryNameIsNoSeparator() throws {
        #expect(try NamesFile(Bytes("1,Jo; Al\n2,Bo; Cy")).names[ExactText("2")] == "Bo; Cy")
    }

    @Test(
        "What is ambiguous is refused with its row",
        arguments: [
            (Bytes("1,a\r\n\r\n1,b"), "row 3 gives '1' a second name"),
            (Bytes("1,a\n3.5E+14,b"), "row 2 has the id 3.5E+14"), (Bytes("3.5e+14,b"), "rounded"),
            (Bytes("1,\"a\n2,b"), "quote"), (Bytes("1,a\n2"), "row 2 has no name"), ([0x31, 0x2C, 0xE9], "not UTF-8"),
            (Bytes("Kenteken;Telefoon;Chauffeur\nAB-1;0612;Jo"), "which column has the names"),
            (Bytes("ID;First name;Last name\n1;Jo;Vos"), "which column has the names"),
            (Bytes("IMEI;Driver ID;Name\n1;2;Jo"), "which column has the ids"),
        ])
    func refused(bytes: Bytes, cause: String) {
        #expect(#expect(throws: Complaint.self) { try NamesFile(bytes) }?.text.contains(cause) == true)
    }
}
