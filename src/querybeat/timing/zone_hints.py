"""Which zone someone meant. A wrong guess would move every slot by hours, so none is better."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

# Large cities that give no zone its name. One that is in two zones is listed under both.
_CITIES = {
    "Africa/Cairo": "Alexandria Giza",
    "Africa/Casablanca": "Rabat Marrakesh",
    "Africa/Johannesburg": "Cape_Town Durban Pretoria",
    "Africa/Lagos": "Abuja Ibadan Kano",
    "America/Bogota": "Cali Medellin",
    "America/Chicago": "Austin Birmingham Dallas Houston Kansas_City Minneapolis Nashville "
    "New_Orleans San_Antonio St_Louis",
    "America/Costa_Rica": "San_Jose",
    "America/Denver": "Albuquerque Salt_Lake_City",
    "America/Edmonton": "Calgary",
    "America/Guayaquil": "Quito",
    "America/Los_Angeles": "Las_Vegas Portland Sacramento San_Diego San_Francisco San_Jose Seattle",
    "America/Mexico_City": "Guadalajara Puebla",
    "America/New_York": "Atlanta Baltimore Boston Charlotte Columbus Miami NYC New_York_City "
    "Orlando Philadelphia Pittsburgh Portland Washington_DC",
    "America/Sao_Paulo": "Belo_Horizonte Brasilia Curitiba Porto_Alegre Rio_de_Janeiro",
    "America/Toronto": "Ottawa Quebec",
    "Asia/Almaty": "Astana",
    "Asia/Dhaka": "Chittagong",
    "Asia/Dubai": "Abu_Dhabi Sharjah",
    "Asia/Ho_Chi_Minh": "Hanoi Ho_Chi_Minh_City",
    "Asia/Jakarta": "Bandung Surabaya",
    "Asia/Karachi": "Faisalabad Hyderabad Islamabad Lahore",
    "Asia/Kolkata": "Ahmedabad Bangalore Bengaluru Bombay Chennai Delhi Gurgaon Gurugram Hyderabad "
    "Jaipur Kanpur Kochi Lucknow Madras Mumbai Nagpur New_Delhi Noida Pune Surat",
    "Asia/Qatar": "Doha",
    "Asia/Riyadh": "Jeddah Mecca",
    "Asia/Seoul": "Busan Incheon",
    "Asia/Shanghai": "Beijing Chengdu Guangzhou Hangzhou Nanjing Peking Shenzhen Tianjin Wuhan",
    "Asia/Tokyo": "Fukuoka Kyoto Nagoya Osaka Sapporo Yokohama",
    "Europe/Amsterdam": "Rotterdam The_Hague",
    "Europe/Berlin": "Cologne Dusseldorf Frankfurt Hamburg Munich Stuttgart",
    "Europe/Istanbul": "Ankara Izmir",
    "Europe/Lisbon": "Porto",
    "Europe/London": "Birmingham Edinburgh Glasgow Leeds Manchester",
    "Europe/Madrid": "Barcelona Cordoba Malaga Seville Valencia",
    "Europe/Moscow": "Saint_Petersburg St_Petersburg",
    "Europe/Paris": "Lyon Marseille Toulouse",
    "Europe/Rome": "Milan Naples Turin",
    "Europe/Warsaw": "Krakow",
    "Europe/Zurich": "Basel Bern Geneva",
    "Pacific/Auckland": "Christchurch Wellington",
}
# How alike two spellings must be. Without its area, one real place soon passes for another.
_ALIKE_WITHIN_AN_AREA = 0.8
_ALIKE_ANYWHERE = 0.9


def zone_hint(name: str, zones: Iterable[str]) -> str:
    if meant := _zones_meant(name, zones):
        return f"Did you mean {' or '.join(map(repr, meant))}?"
    return "Use an IANA name, such as 'UTC', 'America/New_York' or 'Asia/Kolkata'."


def _zones_meant(name: str, zones: Iterable[str]) -> list[str]:
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    parts = unaccented.strip().lower().replace(" ", "_").split("/")
    area, place = parts[0], parts[-1]
    if re.search(r"\d", place):  # Etc/GMT+5 is five hours behind UTC, which few people mean.
        return []
    everywhere = _zones_by_place(zones)
    in_area = {
        known: nearby
        for known, its_zones in everywhere.items()
        if (nearby := [zone for zone in its_zones if zone.lower().startswith(f"{area}/")])
    }
    searches = [
        (in_area, 1.0),
        (everywhere, 1.0),
        (in_area, _ALIKE_WITHIN_AN_AREA),
        (everywhere, _ALIKE_ANYWHERE),
    ]
    for places, likeness in searches:
        for found in difflib.get_close_matches(place, places, n=1, cutoff=likeness):
            if found[0] == place[0]:
                return sorted(places[found])
    return []


def _zones_by_place(zones: Iterable[str]) -> dict[str, list[str]]:
    by_place = defaultdict(list)
    for zone in zones:
        for place in (zone.rpartition("/")[2], *_CITIES.get(zone, "").split()):
            by_place[place.lower()].append(zone)
    return by_place
