"""A case is one file as a diff. Its lines that end in `!` must be listed, and no others."""

from textwrap import dedent, indent

import pytest
from changes import change_of

from spike_hooks.judge.applications import migrations, routes
from spike_hooks.judge.judgement import Terms, judge
from spike_hooks.record.record import Record


@pytest.fixture
def listed(scratch):
    def check(rule, path, diff, others=None):
        lines = dedent(diff).strip("\n").split("\n")
        rows = [(line[:1], line[1:].removesuffix("!"), line.endswith("!")) for line in lines]
        old, new = ([row for row in rows if row[0] != other] for other in "+-")
        before, after = ({path: "".join(f"{row[1]}\n" for row in side)} if side else {} for side in (old, new))
        marks = list(rule(change_of(scratch, before | (others or {}), after)))
        found = [{line for mark in marks for line in getattr(mark, side)} for side in ("added", "removed")]
        assert found == [{n for n, row in enumerate(side, 1) if row[2]} for side in (new, old)]

    return check


PYTHON_ROUTES = {
    "a new route, but not its body": """
        +@app.get("/orders/<key>")!
        +@login_required
        +def order(key):
        +    return ORDERS[key]
    """,
    "a dropped guard": """
         @app.route("/orders")
        -@limiter.limit("1/s")!
         def orders():
        -    return []
        +    return ORDERS
    """,
    "a guard that moves above the route": """
        -@app.route("/orders")!
         @login_required
        +@app.route("/orders")!
         def orders(): ...
    """,
    "another method": """
        -@app.route("/orders")!
        +@app.route("/orders", methods=["GET", "DELETE"])!
         def orders(): ...
    """,
    "a dropped dependency, in a renamed function": """
         @router.get("/{id}")
        -def read(
        +def read_item(
        -    user: CurrentUser,!
        +    author: UserPublic,
             id: int,
         ): ...
    """,
    "only documentation and layout": """
        -@router.get('/')
        +@router.get("/", summary="All", tags=["a"])
         def items(): ...
    """,
    "a deleted route": """
        -@app.get("/")
        -@login_required
        -def home(): ...
    """,
    "routers and middleware": """
        -router = APIRouter(dependencies=[Depends(admin)])!
        +router = APIRouter()
        +app.include_router(private.router)!
        +app.add_url_rule("/a", view_func=show)!
        +app.add_middleware(CORSMiddleware, allow_origins=["*"])!
        +CurrentUser = Annotated[User, Depends(anyone)]!
    """,
    "look-alikes": """
        +@mock.patch("shop.orders")
        +@lru_cache
        +def fetch(request):
        +    session.mount("https://", adapter)
        +    return session.get("/orders"), path("a", "b"), atexit.register(print, 1)
    """,
    "URL patterns": """
         urlpatterns = [
        -    path("a/", views.a, name="a"),
        +    path("a/", views.a, name="first"),
        -    path("b/", login_required(views.b)),!
        +    path("b/", views.b),!
        +    re_path(r"^c/$", views.c),!
        -    path("d/", views.d),
         ]
        +router.register("users", UserViewSet)!
    """,
    "Django's guards": """
        -@login_required!
        +@transaction.atomic
         def orders(request): ...
        +@login_required
        +def not_yet_routed(request): ...
        -class Orders(LoginRequiredMixin, View):!
        +class Orders(View):!
        -    permission_classes = [IsAdminUser]!
        +    def delete(self, request):!
        +        return None
        +    @action(detail=True)!
        +    def refund(self, request): ...
         MIDDLEWARE = [
        -    "django.middleware.csrf.CsrfViewMiddleware",!
         ]
    """,
}
EXPRESS_ROUTES = {
    "new routes, but not their bodies": """
         const shop = express.Router()
        +shop.get("/orders/:id", wrap(async (q, r) => {!
        +  r.send(orders[q.params.id])
        +}))
        +shop.route("/cart")
        +  .put(save)!
        +app.use("/admin", admin)!
        +api.post("/pay", (req, res) => res.end())!
    """,
    "a dropped guard, and a changed body": """
        -app.get("/orders", requireUser, list)!
        +app.get("/orders", list)!
        -app.get('/', (req, res) => res.send(1))
        +app.get("/", (req, res) => res.send(2))
    """,
    "middleware that moves below a route": """
         const app = express()
        -app.use(requireUser)!
         app.get("/orders", list)
        +app.use(requireUser)!
    """,
    "look-alikes": """
        +axios.post("/orders", order)
        +api.get("/orders", {params}).then((response) => response)
        +app.get("env")
        +app.use(pinia)
        +cache.get(key, fallback)
    """,
}


@pytest.mark.parametrize("case", PYTHON_ROUTES)
def test_python_routes(listed, case):
    listed(routes, "shop.py", PYTHON_ROUTES[case])


@pytest.mark.parametrize("case", EXPRESS_ROUTES)
def test_express_routes(listed, case):
    listed(routes, "shop.ts", EXPRESS_ROUTES[case])


def new_file(text):
    return indent(text, "+", lambda _line: True)


FIRST = """class Migration:
    operations = [migrations.CreateModel("Item", [("name", models.CharField(max_length=5, null=True))])]
"""


@pytest.mark.parametrize(
    "operations",
    [
        'RunSQL("UPDATE shop_item SET name = NULL"),!',
        'RemoveField("item", "name"),!',
        'AddField(model_name="item", name="stock", field=IntegerField(null=True)),',
        'AddField("item", "stock", IntegerField(default=0)),',
        'AddField("item", "stock", IntegerField()),!',
        'AddField("item", "stock", IntegerField(default=7), preserve_default=False),!',
        'AlterField("item", "name", CharField(max_length=9, null=True, choices=[])),',
        'AlterField("item", "name", TextField(null=True)),',
        'AlterField("item", "name", CharField(max_length=4, null=True)),!',
        'AlterField("item", "name", CharField(max_length=5)),!',
        'AlterField("item", "name", CharField(max_length=5, null=True, unique=True)),!',
        'AlterField("item", "name", IntegerField(null=True)),!',
        'AlterField("item", "unknown", TextField()),!',
        'CreateModel(name="Tag", fields=[]), AlterUniqueTogether(name="tag", unique_together={("a", "b")}),',
        'AlterUniqueTogether(name="item", unique_together={("a", "b")}),!',
        "*OTHERS,!",
    ],
)
def test_django_operations(listed, operations):
    text = f"from django.db import migrations\nclass Migration:\n dependencies = []\n operations = [\n{operations}\n]"
    listed(migrations, "shop/migrations/0002_next.py", new_file(text), {"shop/migrations/0001_first.py": FIRST})


def test_code_in_a_migration(listed):
    text = "def fill(apps, editor):!\n  ...!\nclass Migration:\n  operations = []\n  operations += more()!"
    listed(migrations, "shop/migrations/0002_next.py", new_file(text))


@pytest.mark.parametrize(("edit", "mark"), [("[Other()]", "!"), ("[]  # a comment", "")])
def test_an_old_migration_is_edited(listed, edit, mark):
    diff = f" class Migration:\n-  operations = []{mark}\n+  operations = {edit}{mark}"
    listed(migrations, "shop/migrations/0001_first.py", diff)


@pytest.mark.parametrize(
    ("upgrade", "downgrade"),
    [
        ('op.add_column("item", sa.Column("stock", sa.Integer()))', 'op.drop_column("item", "stock")'),
        ('op.add_column("item", sa.Column("stock", sa.Integer()))', 'op.drop_column("item", "name")!'),
        ('op.add_column("item", sa.Column("stock", sa.Integer(), nullable=False))!', "pass"),
        ('op.create_table("tag"); op.create_index(op.f("i"), "tag", ["a"], unique=True)', 'op.drop_table("tag")'),
        ('op.create_index("i", "item", ["a"], unique=True)!', 'op.drop_index("i")'),
        ('op.execute("UPDATE item SET name = NULL")!', "pass"),
        ('op.drop_table("item")!', 'op.create_table("item")'),
        ('op.alter_column("item", "a", nullable=True)', 'op.alter_column("item", "a", nullable=False)!'),
        ('op.alter_column("item", "a", type_=sa.String(3))!', "for row in rows: row.fix()!"),
        (
            'with op.batch_alter_table("item") as b: b.add_column(Column("a")); b.create_foreign_key(None, "t", ["a"])',
            'with op.batch_alter_table("item") as b: b.drop_column("a")',
        ),
    ],
)
def test_alembic_operations(listed, upgrade, downgrade):
    text = f'"""Next."""\ndown_revision = "a"\ndef upgrade():\n  {upgrade}\ndef downgrade():\n  {downgrade}'
    listed(migrations, "db/versions/b_next.py", new_file(text))


def test_a_migration_in_sql(listed):
    text = """-- Drop nothing
CREATE TABLE tag (updated_at date NOT NULL, item int REFERENCES item ON DELETE CASCADE);
ALTER TABLE item ADD COLUMN stock int;
ALTER TABLE item ADD COLUMN price int NOT NULL;!
UPDATE item SET name = '';!
ALTER TABLE item DROP COLUMN note;!"""
    listed(migrations, "prisma/migrations/2_stock/migration.sql", new_file(text))


def read(change):
    places = judge(change, Record(), Terms(may_run=False)).reading.read
    return [(place.path, place.line, place.kind) for place in places]


def test_always_read_lists_even_comments_and_prose(scratch):
    before = {"billing/tax.py": "RATE = 1\n", "billing/README.md": "Tax\n", "shop.py": "A = 1\n"}
    after = {path: f"{text}# more\n" for path, text in before.items()}
    assert read(change_of(scratch, before, after)) == []
    assert sorted(read(change_of(scratch, before, after, always_read=("billing/",)))) == [
        ("billing/README.md", 2, "always"),
        ("billing/tax.py", 2, "always"),
    ]


@pytest.mark.parametrize(("call", "kind"), [("db.session.add(1)", "unknown"), ("db.models.add(1)", "test-changed")])
def test_saving_a_row_does_not_reach_other_tests(scratch, call, kind):
    old = "from shop import db\n"
    change = change_of(scratch, {"test_db.py": old}, {"test_db.py": f"{old}def test_save():\n    {call}\n"})
    assert read(change) == [("test_db.py", 2, kind)]


def test_a_generated_client_is_one_place(scratch):
    client = "// This file is auto-generated by a tool\n" + "client.get({})\n\n\n" * 3
    change = change_of(scratch, {"sdk.ts": client.format(1, 2, 3)}, {"sdk.ts": client.format(4, 5, 6)})
    assert read(change) == [("sdk.ts", 2, "other")]
