"""Tells the folders that a mail program keeps for itself, such as Trash, from those that are classes."""

import unicodedata
from collections.abc import Collection, Iterable
from email.parser import BytesHeaderParser
from email.utils import parseaddr

from noneof.errors import log

#: The keyword on a mail that lies where noneof put it, and whose folder is thus no label.
FILED = "$NoneofFiled"
#: A folder is judged by so many of its latest mails.
SAMPLE = 20
# As Outlook, Thunderbird, Apple Mail and webmail call them, a line for each language.
_NAMES = """
inbox, outbox, drafts, draft, templates, sent, sent items, sent messages, sent mail, trash, bin
deleted, deleted items, deleted messages, junk, junk email, junk e-mail, junk mail, spam, bulk mail
archive, archives, all mail, notes, calendar, contacts, tasks, journal, sync issues, clutter
conversation history, rss feeds, rss subscriptions, scheduled, snoozed, [gmail], [google mail]
posteingang, postausgang, entwürfe, gesendet, gesendete elemente, gesendete objekte, papierkorb
gelöscht, gelöschte elemente, gelöschte objekte, junk-e-mail, spamverdacht, archiv, kalender
kontakte, aufgaben, notizen, vorlagen, synchronisierungsprobleme, verlauf der unterhaltung
boîte d'envoi, brouillons, envoyés, éléments envoyés, messages envoyés, corbeille, indésirables
éléments supprimés, courrier indésirable, pourriel, calendrier, tâches
bandeja de salida, borradores, enviados, elementos enviados, papelera, elementos eliminados
correo no deseado, archivo, calendario, contactos, tareas, notas
posta in uscita, bozze, inviata, posta inviata, cestino, posta eliminata, posta indesiderata
archivio, contatti, attività
caixa de saída, rascunhos, itens enviados, lixeira, lixo, itens excluídos, itens eliminados
lixo eletrônico, arquivo, arquivo morto, calendário, contatos, tarefas
postvak uit, concepten, verzonden, verzonden items, prullenbak, verwijderde items, archief
ongewenste e-mail, agenda, contactpersonen, taken, notities
utkorg, utkast, skickat, papperskorg, papperskorgen, borttaget, borttagna objekt, skräppost, arkiv
udbakke, kladder, sendt, sendt post, papirkurv, slettet post, uønsket post, uønsket mail, kontakter
utboks, kladd, sendte elementer, slettede elementer, søppelpost
luonnokset, lähetetyt, roskakori, poistetut, roskaposti, arkisto, kalenteri
wersje robocze, robocze, wysłane, elementy wysłane, kosz, elementy usunięte, wiadomości-śmieci
archiwum, kalendarz
koncepty, odeslaná pošta, odeslané, koš, kôš, odstraněná pošta, nevyžádaná pošta, kalendář
piszkozatok, elküldött elemek, kuka, törölt elemek, levélszemét, archívum, naptár
ciorne, elemente trimise, elemente șterse, coș de gunoi, arhivă
taslaklar, gönderilmiş öğeler, çöp kutusu, silinmiş öğeler, gereksiz e-posta, arşiv, takvim
πρόχειρα, απεσταλμένα, κάδος, διαγραμμένα, ανεπιθύμητα
черновики, отправленные, корзина, удаленные, нежелательная почта, спам, архив, календарь
чернетки, надіслані, кошик, видалені, архів
المسودات, العناصر المرسلة, العناصر المحذوفة, المهملات, טיוטות, פריטים שנשלחו, פריטים שנמחקו, אשפה
下書き, 送信済み, 送信済みアイテム, ゴミ箱, ごみ箱, 削除済みアイテム, 迷惑メール, アーカイブ
草稿, 草稿箱, 已发送, 已发送邮件, 已删除, 已删除邮件, 垃圾邮件, 垃圾箱, 寄件備份, 刪除的郵件, 垃圾郵件
임시 보관함, 보낸 편지함, 휴지통, 지운 편지함, 정크 메일
"""


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


_OWN_NAMES = {_plain(name) for line in _NAMES.splitlines() for name in line.split(",")} - {""}


def has_own_name(name: str) -> bool:
    return _plain(name) in _OWN_NAMES


def holds_no_class(
    folder: str, headers: Iterable[bytes], flags: Iterable[Collection[str]], user: str | None
) -> bool:
    """Whether most of its mails are sent ones, drafts, spam or appointments, whatever it is called."""
    mails, marks = list(map(BytesHeaderParser().parsebytes, headers)), list(flags)
    signs = {
        "sent mail": [parseaddr(str(m["from"]))[1].lower() == str(user).lower() for m in mails],
        "drafts": ["\\draft" in own for own in marks],
        "spam": [str(m["x-spam-flag"]).lower() == "yes" for m in mails],
        "junk": [not {"$junk", "junk"}.isdisjoint(own) for own in marks],
        "appointments or contacts": [
            m.get_content_subtype() in ("calendar", "vcard", "x-vcard") for m in mails
        ],
    }
    kind = next((kind for kind, found in signs.items() if 2 * sum(found) > len(found)), None)
    if kind:
        log.warning(f"The folder {folder!r} holds {kind}, so it is no class.")
    return kind is not None
