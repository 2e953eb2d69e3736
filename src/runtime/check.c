// Checks of a call's arguments, and the room that its outputs share.
#include "core/keys.h"
#include "core/overlap.h"
#include "runtime/call.h"

#include <inttypes.h>

operand_name name_of(const operand *o) {
  return (o->words ? o->words : &c_words)->operand(o->name, o->column);
}

static bool is_of_kind(sluice_type type, item_kind kind) {
  switch (kind) {
  case NUMBERS: return is_number(type);
  case INTEGERS: return is_integer(type);
  case INDICES: return is_integer(type) && size_of_type(type) >= 4;
  default: return true;
  }
}

static sluice_status check_description(call *c, const operand *o) {
  static const char *const kinds[] = {
      [NUMBERS] = "numbers", [INTEGERS] = "integers", [INDICES] = "32- or 64-bit integers"};
  const sluice_array *a = &o->array;
  if ((unsigned)a->type > SLUICE_F64 || (unsigned)a->place > SLUICE_DEVICE || a->item_size < 1 ||
      (is_number(a->type) && a->item_size != size_of_type(a->type)))
    return REFUSE(c,
                  "`%s` has a bad type, item size or place; make it with sluice_host, "
                  "sluice_device or sluice_records",
                  NAME(o));
  if (a->is_bool && (o->kind == INDICES || (o->use & POSITIONS)))
    return REFUSE(c, "`%s` %s; pass %s", NAME(o), WORDS(c)->is_bool, kinds[o->kind]);
  if (a->type == SLUICE_RECORD && o->kind != ANY_ITEMS)
    return REFUSE(c, "`%s` %s; pass %s", NAME(o), WORDS(c)->is_record, kinds[o->kind]);
  if (!is_of_kind(a->type, o->kind))
    return REFUSE(c, "`%s` has type %s; pass %s", NAME(o), WORDS(c)->type(a->type), kinds[o->kind]);
  if (a->base != 0 && a->base != 1)
    return REFUSE(c, "`%s` has base %d; use 0 or 1", NAME(o), a->base);
  if (a->skips_none && !(o->use & SKIPS))
    return REFUSE(c,
                  "`%s` is from sluice_skipping_none, which only indices that are read and the "
                  "keys of a bin may be; pass the plain array",
                  NAME(o));
  if (a->skips_none && a->base == 0 && !is_signed_integer(a->type))
    return REFUSE(
        c, "`%s` is unsigned and counts from 0, so it has no \"none\" to skip; use a signed type",
        NAME(o));
  if (a->count < 0)
    return REFUSE(c, "`%s` has a count of %" PRId64 "; pass 0 or more", NAME(o), a->count);
  if (a->count > 0 && !a->data)
    return REFUSE(c, "`%s` is null but not empty; pass memory, or a count of 0", NAME(o));
  return SLUICE_OK;
}

static sluice_status check_layout(call *c, operand *o) {
  sluice_array *a = &o->array;
  int128 row_bytes = (int128)a->width * a->item_size;
  if (a->width < 0 || (a->width == 0 && a->pitch != 0 && a->count > 0) || a->pitch < row_bytes)
    return REFUSE(c,
                  "`%s` has rows of %" PRId64 " items that are %" PRId64
                  " bytes apart; give a positive width, and a pitch in bytes that holds a row",
                  NAME(o), a->width, a->pitch);
  drop_needless_rows(a);

  // No address space is this large, and below it no count of bytes can overflow.
  const int128 most_bytes = (int128)1 << 56;
  if ((int128)a->count * a->item_size > most_bytes ||
      (a->width && (int128)((a->count - 1) / a->width) * a->pitch > most_bytes))
    return REFUSE(c, "`%s` has %" PRId64 " items, too many for any memory; check its count",
                  NAME(o), a->count);
  if (is_number(a->type) && a->count > 0 &&
      ((uintptr_t)a->data | (uintptr_t)a->pitch) & (uintptr_t)(a->item_size - 1))
    return REFUSE(c, "`%s` is misaligned; make its address and pitch multiples of %" PRId64,
                  NAME(o), a->item_size);
  return SLUICE_OK;
}

// A quick test, which most pairs of arrays that do not overlap pass.
static bool lie_apart(const sluice_array *a, const sluice_array *b) {
  uintptr_t from_a = (uintptr_t)b->data - (uintptr_t)a->data;
  return is_contiguous(a) && is_contiguous(b) && from_a >= (uintptr_t)(a->count * a->item_size) &&
         -from_a >= (uintptr_t)(b->count * b->item_size);
}

static sluice_status check_overlaps(call *c, const operand *output) {
  const operand *source = output->replaces ? &c->operands[output->replaces - 1] : NULL;
  bool in_place = source && is_in_place(&source->array, &output->array);
  c->in_place |= in_place;
  EACH_OPERAND(o, c) {
    if (lie_apart(&output->array, &o->array) || o == output || !is_wanted(&o->array)) continue;
    if (in_place && (o == source || (o->use & FLAGS)) && same_layout(&o->array, &source->array))
      continue;
    if (in_place && (o->use & FIELD) && is_field_of(&o->array, &source->array)) continue;
    if (arrays_overlap(&output->array, &o->array))
      return REFUSE(c, "`%s` overlaps `%s`; give it memory of its own%s%s", NAME(output), NAME(o),
                    source ? ", or " : "", source ? WORDS(c)->as_in_place : "");
  }
  return SLUICE_OK;
}

static sluice_status check_every(call *c, const operand *o) {
  if (!(o->use & EVERY))
    return REFUSE(
        c, "`%s` is from sluice_every, which only the offsets of segments may be; pass an array",
        NAME(o));
  if (o->array.width > 0 && !is_wanted(&o->array)) return SLUICE_OK;
  return REFUSE(c, "`%s` asks for segments of %" PRId64 " items; give sluice_every 1 or more",
                NAME(o), o->array.width);
}

sluice_status check_operands(call *c) {
  EACH_OPERAND(o, c) {
    o->array = o->given, o->words = WORDS(c);
    if (o->array.is_every) {
      TRY(check_every(c, o));
    } else if (is_wanted(&o->array)) {
      TRY(check_description(c, o));
      TRY(check_layout(c, o));
      if (!o->array.pending) continue;
      TRY(resolve_first(c, o));
      drop_needless_rows(&o->array);
    } else if (!(o->use & OPTIONAL)) {
      return REFUSE(c, "`%s` %s, but the call needs it; pass an array", NAME(o),
                    WORDS(c)->is_absent);
    } else if (o->array.data || o->array.count) {
      return REFUSE(c, "`%s` has no type; make it with sluice_host, or pass SLUICE_NONE", NAME(o));
    }
  }
  EACH_OPERAND(o, c)
    if ((o->use & WRITTEN) && is_wanted(&o->array)) TRY(check_overlaps(c, o));
  return SLUICE_OK;
}

sluice_status check_same_type(call *c, int which, int like) {
  const operand *o = &c->operands[which], *model = &c->operands[like];
  const sluice_array *a = &o->array, *m = &model->array;
  if (!is_wanted(a) || (a->type == m->type && a->item_size == m->item_size)) return SLUICE_OK;
  return REFUSE(
      c, "`%s` has type %s (%" PRId64 " bytes) and `%s` %s (%" PRId64 " bytes); make them the same",
      NAME(o), WORDS(c)->type(a->type), a->item_size, NAME(model), WORDS(c)->type(m->type),
      m->item_size);
}

sluice_status check_same_count(call *c, int which, int like) {
  const operand *o = &c->operands[which], *model = &c->operands[like];
  const sluice_array *a = &o->array, *m = &model->array;
  if (!is_wanted(a) || (a->count == m->count && a->pending == m->pending)) return SLUICE_OK;
  return REFUSE(c, "`%s` has %" PRId64 " items and `%s` %" PRId64 "; make their %s the same",
                NAME(o), a->count, NAME(model), m->count, WORDS(c)->counts);
}

sluice_status check_holds_index(call *c, int which, int64_t highest) {
  const operand *o = &c->operands[which];
  const sluice_array *a = &o->array;
  if (!is_integer(a->type) || highest < 0 || fits((int128)highest + a->base, a->type))
    return SLUICE_OK;
  return REFUSE(c, "`%s` has type %s, too narrow for %" PRId64 "; use 64-bit integers", NAME(o),
                WORDS(c)->type(a->type), highest + a->base);
}

sluice_status check_choice(call *c, const char *name, unsigned choice, unsigned last) {
  if (choice <= last) return SLUICE_OK;
  return REFUSE(c, "`%s` is %d; use one of %s", name, (int)choice, WORDS(c)->a_constant);
}

sluice_status check_ranking(call *c, unsigned ranking) {
  if (ranking <= (SLUICE_BY_ABS | SLUICE_NAN_WINS)) return SLUICE_OK;
  return REFUSE(c, "`ranking` is %u; use 0, SLUICE_BY_ABS, SLUICE_NAN_WINS or both", ranking);
}

sluice_status check_number(call *c, const char *name, sluice_number number, int which,
                           uint64_t *bits) {
  const operand *o = &c->operands[which];
  const sluice_array *a = &o->array;
  if (!is_number(number.type))
    return REFUSE(c, "`%s` has no type; make it with sluice_number_of", name);
  if (convert_number(number, a->type, bits) && (!a->is_bool || *bits <= 1)) return SLUICE_OK;
  return REFUSE(c, "`%s` is %.17g, which `%s` cannot hold; pass %s%s", name, number.f, NAME(o),
                a->is_bool ? "" : "a value of its type, ",
                a->is_bool ? WORDS(c)->a_bool : WORDS(c)->type(a->type));
}

sluice_status check_sum_type(call *c, int of_sums, int of_items) {
  const operand *sums = &c->operands[of_sums], *items = &c->operands[of_items];
  const sluice_array *to = &sums->array, *from = &items->array;
  if (to->is_bool)
    return REFUSE(c, "`%s` %s, so it cannot take sums; add into integers", NAME(sums),
                  WORDS(c)->is_bool);
  if (!is_wanted(from) ||
      (is_integer(from->type) ? is_integer(to->type)
                              : is_float(to->type) && to->item_size >= from->item_size))
    return SLUICE_OK;
  return REFUSE(c,
                "`%s` has type %s and `%s` %s; add integers into integers, and %s into %s "
                "at least as wide",
                NAME(items), WORDS(c)->type(from->type), NAME(sums), WORDS(c)->type(to->type),
                WORDS(c)->floats, WORDS(c)->floats);
}

void share_room(call *c, int64_t most) {
  c->room = c->most = most;
  c->needed = -1;
  EACH_OPERAND(o, c)
    if ((o->use & WRITTEN) && is_wanted(&o->array)) c->room = min64(c->room, o->array.count);
  EACH_OPERAND(o, c)
    if ((o->use & WRITTEN) && is_wanted(&o->array)) o->array.count = c->room;
  c->count_bound = c->room;
}

sluice_status check_room_in_place(call *c) {
  if (!c->in_place || c->room == c->most) return SLUICE_OK;
  return REFUSE(
      c, "in place, running out of room would lose items; give each output room for %" PRId64,
      c->most);
}

sluice_status check_room(call *c, int64_t room, int64_t needed) {
  if (needed <= room) return SLUICE_OK;
  c->context->last.error.needed = needed;
  return fail(c->context, SLUICE_TOO_SMALL,
              "an output has room for %" PRId64 " items; give it room for %" PRId64, room, needed);
}
