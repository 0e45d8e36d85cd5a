"""A small FastAPI service. It logs in by OAuth's password form, and pages its items in three ways."""

import secrets
import sys
from decimal import Decimal
from typing import Annotated

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Response, UploadFile
from fastapi.security import OAuth2PasswordBearer, OAuth2PasswordRequestForm
from pydantic import BaseModel, Field

PORT, USER, PASSWORD, TOKEN = sys.argv[1:]
MAX_PAGE_SIZE = 10
FILES = {}


class NewItem(BaseModel):
    name: str = Field(min_length=1)
    price: Decimal


class Item(NewItem):
    id: int


class NumberedPage(BaseModel):
    items: list[Item]
    total: int
    page: int
    pages: int


class CursorPage(BaseModel):
    items: list[Item]
    next_cursor: str | None


ITEMS = [Item(id=n, name=f"item {n}", price=Decimal("123456789.123456789012")) for n in range(1, 48)]


def check_token(token: Annotated[str, Depends(OAuth2PasswordBearer(tokenUrl="token"))]):
    if token != TOKEN:
        raise HTTPException(401, "Invalid token")


app = FastAPI(title="Shop")
shop = APIRouter(dependencies=[Depends(check_token)])


@app.get("/health")
def health() -> dict[str, bool]:
    return {"up": True}


@app.post("/token")
def log_in(form: Annotated[OAuth2PasswordRequestForm, Depends()]) -> dict[str, str]:
    if (form.username, form.password) != (USER, PASSWORD):
        raise HTTPException(400, "Incorrect username or password")
    return {"access_token": TOKEN, "token_type": "bearer"}


@app.get("/expire", include_in_schema=False)
def expire():
    global TOKEN
    TOKEN = secrets.token_hex(20)


@shop.post("/files")
async def upload_file(file: UploadFile):
    FILES[file.filename] = await file.read()
    return {"name": file.filename, "type": file.content_type, "count": len(FILES)}


@shop.get("/files/{name}")
def download_file(name: str):
    return Response(FILES[name], media_type="application/pdf")


@shop.get("/items/")
def list_items(skip: int = 0, limit: int = 10, ids: Annotated[list[int] | None, Query()] = None) -> list[Item]:
    selected = [item for item in ITEMS if ids is None or item.id in ids]
    return selected[skip : skip + min(limit, MAX_PAGE_SIZE)]


@shop.get("/numbered/")
def list_numbered(page: Annotated[int, Query(ge=1)] = 1, size: Annotated[int, Query(le=20)] = 10) -> NumberedPage:
    items = ITEMS[(page - 1) * size : page * size]
    return NumberedPage(items=items, total=len(ITEMS), page=page, pages=-(-len(ITEMS) // size))


@shop.get("/cursored/")
def list_cursored(cursor: str | None = None) -> CursorPage:
    rest = [item for item in ITEMS if item.id >= int(cursor or "0", 16)]
    has_more = len(rest) > MAX_PAGE_SIZE
    return CursorPage(items=rest[:MAX_PAGE_SIZE], next_cursor=hex(rest[MAX_PAGE_SIZE].id) if has_more else None)


@shop.get("/items/{id}/")
def read_item(id: int) -> Item:
    return ITEMS[id - 1]


@shop.put("/items/{id}/")
def replace_item(id: int, item: NewItem) -> Item:
    ITEMS[id - 1] = Item(id=id, **item.model_dump())
    return ITEMS[id - 1]


# FastAPI redirects a path that lacks its slash. This puts such a path in the spec, as a spec written by hand may.
def build_spec_with_bare_path(generate=app.openapi):
    spec = generate()
    spec["paths"]["/items"] = {"get": {**spec["paths"]["/items/"]["get"], "operationId": "list_bare"}}
    return spec


app.include_router(shop)
app.openapi = build_spec_with_bare_path
uvicorn.run(app, host="127.0.0.1", port=int(PORT), log_level="error")
