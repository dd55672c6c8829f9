#include "snapshot/identity.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/checksum.h"
#include "base/cursor.h"

static struct cursor part(const struct elf_opening *opening, uint64_t offset, uint64_t size)
{
    struct cursor all = cursor_over(opening->bytes, sizeof opening->bytes);
    cursor_take(&all, offset);
    return cursor_split(&all, size);
}

bool elf_opening_segment(const struct elf_opening *opening, size_t index, Elf64_Phdr *segment)
{
    Elf64_Ehdr header;
    memcpy(&header, opening->bytes, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    struct cursor segments = part(opening, header.e_phoff, header.e_phnum * sizeof *segment);
    cursor_take(&segments, index * sizeof *segment);
    cursor_read(&segments, segment, sizeof *segment);
    return !segments.failed;
}

static struct cursor take_padded(struct cursor *notes, uint32_t size)
{
    struct cursor field = cursor_split(notes, size);
    cursor_take(notes, -(size_t)size % sizeof(Elf64_Word));
    return field;
}

static void print_build_id(struct cursor notes, struct buffer *text)
{
    while (notes.left && !text->size) {
        Elf64_Nhdr note;
        cursor_read(&notes, &note, sizeof note);
        struct cursor owner = take_padded(&notes, note.n_namesz);
        struct cursor value = take_padded(&notes, note.n_descsz);
        if (note.n_type != NT_GNU_BUILD_ID || owner.left != sizeof ELF_NOTE_GNU ||
            memcmp(owner.next, ELF_NOTE_GNU, owner.left) != 0)
            continue;
        while (value.left)
            buffer_printf(text, "%02x", cursor_u8(&value));
    }
}

char *elf_opening_identity(const struct elf_opening *opening)
{
    struct buffer text = {0};
    Elf64_Phdr segment;
    for (size_t i = 0; elf_opening_segment(opening, i, &segment); i++) {
        if (segment.p_type == PT_NOTE)
            print_build_id(part(opening, segment.p_offset, segment.p_filesz), &text);
    }
    if (!text.size)
        buffer_printf(&text, "crc32:%08" PRIx32,
                      checksum_extend(0, opening->bytes, sizeof opening->bytes));
    return text.data;
}
