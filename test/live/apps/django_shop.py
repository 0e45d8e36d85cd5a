"""A small Django REST Framework service. It has token and session logins, and each of the three paging classes."""

import sys
from decimal import Decimal
from wsgiref.simple_server import WSGIRequestHandler, make_server

import django
from django.conf import settings

PORT, USER, PASSWORD, TOKEN = sys.argv[1:]

settings.configure(
    SECRET_KEY="only for tests",
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.sqlite3"}},
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    STATIC_URL="/static/",
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "django.contrib.sessions",
        "rest_framework",
        "rest_framework.authtoken",
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": [
            "rest_framework.authentication.TokenAuthentication",
            "rest_framework.authentication.SessionAuthentication",
        ],
        "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "PAGE_SIZE": 10,
    },
)
django.setup()

# These can be imported only once Django is set up.
from django.contrib.auth import login
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import HttpResponse, JsonResponse
from django.urls import include, path
from django.utils.decorators import method_decorator
from django.views.decorators.csrf import csrf_protect, ensure_csrf_cookie
from rest_framework import authentication, generics, pagination, parsers, serializers
from rest_framework.authtoken.models import Token
from rest_framework.authtoken.serializers import AuthTokenSerializer
from rest_framework.authtoken.views import obtain_auth_token
from rest_framework.response import Response
from rest_framework.schemas.openapi import AutoSchema, SchemaGenerator


class Item(models.Model):
    name = models.CharField(max_length=40)
    # SQLite would round a decimal column.
    price = models.TextField()

    class Meta:
        app_label = "shop"
        ordering = ["id"]


class ItemSerializer(serializers.ModelSerializer):
    price = serializers.DecimalField(max_digits=21, decimal_places=12)

    class Meta:
        model = Item
        fields = ["id", "name", "price"]


class Offsets(pagination.LimitOffsetPagination):
    max_limit = 10


class Cursors(pagination.CursorPagination):
    ordering = "id"


@method_decorator([csrf_protect, ensure_csrf_cookie], name="dispatch")
class SessionLogin(generics.GenericAPIView):
    """Signs in with a session. Like Django's own login view, it requires a CSRF cookie first."""

    authentication_classes = []
    permission_classes = []
    serializer_class = AuthTokenSerializer
    schema = AutoSchema(operation_id_base="Session")

    def post(self, request):
        account = self.get_serializer(data=request.data)
        account.is_valid(raise_exception=True)
        login(request, account.validated_data["user"])
        return Response(status=204)


class UploadSerializer(serializers.Serializer):
    file = serializers.FileField()


FILES = {}


class FileView(generics.GenericAPIView):
    """With sessions first, as they are by default, a missing credential gets status 403."""

    authentication_classes = [authentication.SessionAuthentication, authentication.TokenAuthentication]
    parser_classes = [parsers.MultiPartParser]
    serializer_class = UploadSerializer


class Upload(FileView):
    def post(self, request):
        file = request.data["file"]
        FILES[file.name] = file.read()
        return Response({"name": file.name, "type": file.content_type, "count": len(FILES)})


class Download(FileView):
    def get(self, request, name):
        return HttpResponse(FILES[name], content_type="application/pdf")


def expire(request):
    Session.objects.all().delete()
    Token.objects.all().delete()
    return HttpResponse()


# Django REST Framework has no documentation page of its own, so its users serve one that loads Swagger UI.
DOCS = """<!DOCTYPE html>
<title>Shop</title>
<div id="swagger-ui"></div>
<script src="/static/swagger-ui-bundle.js"></script>
<script>SwaggerUIBundle({ url: "/openapi.json", dom_id: "#swagger-ui" })</script>"""


def create_view(view_class, name, **options):
    schema = AutoSchema(operation_id_base=name)
    return view_class.as_view(queryset=Item.objects.all(), serializer_class=ItemSerializer, schema=schema, **options)


def get_spec(request):
    """Django REST Framework's own generator leaves out the logins, so its users add them."""
    document = SchemaGenerator(title="Shop", version="1").get_schema(public=True)
    description = 'Token-based authentication with required prefix "Token"'
    document["components"]["securitySchemes"] = {
        "tokenAuth": {"type": "apiKey", "in": "header", "name": "Authorization", "description": description},
        "cookieAuth": {"type": "apiKey", "in": "cookie", "name": "sessionid"},
    }
    document["security"] = [{"tokenAuth": []}, {"cookieAuth": []}]
    # Django redirects a path that lacks its slash. A spec written by hand may contain such a path.
    document["paths"]["/items"] = {"get": {**document["paths"]["/items/"]["get"], "operationId": "listBare"}}
    return JsonResponse(document)


urlpatterns = [
    path("items/", create_view(generics.ListAPIView, "Item", pagination_class=Offsets)),
    path("numbered/", create_view(generics.ListAPIView, "Numbered", pagination_class=pagination.PageNumberPagination)),
    path("cursored/", create_view(generics.ListAPIView, "Cursored", pagination_class=Cursors)),
    path("items/<int:pk>/", create_view(generics.RetrieveUpdateAPIView, "Item")),
    path("token", obtain_auth_token),
    path("session/", include("rest_framework.urls")),
    path("auth/login/", SessionLogin.as_view()),
    path("files/", Upload.as_view()),
    path("files/<str:name>", Download.as_view()),
    path("expire", expire),
    path("docs/", lambda request: HttpResponse(DOCS)),
    path("health", lambda request: JsonResponse({"up": True})),
    path("openapi.json", get_spec),
]


class QuietHandler(WSGIRequestHandler):
    def log_message(self, *_):
        pass


call_command("migrate", verbosity=0)
with connection.schema_editor() as editor:
    editor.create_model(Item)
Item.objects.bulk_create(Item(name=f"item {n}", price=Decimal("123456789.123456789012")) for n in range(1, 48))
Token.objects.create(user=User.objects.create_user(USER, password=PASSWORD), key=TOKEN)
make_server("127.0.0.1", int(PORT), get_wsgi_application(), handler_class=QuietHandler).serve_forever()
